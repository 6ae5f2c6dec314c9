name: leadgate

x-leadgate: &leadgate
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s # requests under way get 20, and jobs 5
  environment:
    LEADGATE_DATABASE_URL: postgresql://leadgate:${POSTGRES_PASSWORD:-leadgate}@postgres/leadgate
    LEADGATE_REDIS_URL: redis://redis
    LEADGATE_POLICY: /policies/default.yaml
    LEADGATE_DATA_DIR: /var/lib/leadgate
    LEADGATE_ADMIN_KEY: # passed on if set; otherwise the first start makes a key and shows it once
  volumes:
    # The folder and not the file: an editor saves by replacing the file, which a mounted file would not follow.
    - ./policies:/policies:ro
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  service:
    <<: *leadgate
    command: leadgate serve --host 0.0.0.0 --no-jobs
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *leadgate
    command: leadgate worker --host 0.0.0.0 --metrics-port 8000 # where the image's health check asks

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: leadgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-leadgate}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the image's first-run setup answers on the socket before it restarts.
      test: pg_isready --host 127.0.0.1 --username leadgate
      interval: 2s
      retries: 30

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    command: redis-server --save "" # it holds nothing worth keeping
    healthcheck:
      test: redis-cli ping
      interval: 2s
      retries: 30

volumes:
  postgres:
