FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
RUN python -m venv /opt/leadgate

# torch comes first, so that a change to the code does not fetch it again.
COPY constraints.txt .
COPY scripts/install-torch scripts/
RUN scripts/install-torch /opt/leadgate/bin/python

COPY . .
RUN /opt/leadgate/bin/pip install --constraint constraints.txt .


FROM python:3.11-slim
ENV PATH=/opt/leadgate/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    LEADGATE_CACHE_DIR=/var/cache/leadgate \
    LEADGATE_DATA_DIR=/var/lib/leadgate
RUN useradd --uid 10001 --create-home leadgate \
    && install --directory --owner leadgate --group leadgate "$LEADGATE_CACHE_DIR" "$LEADGATE_DATA_DIR"
COPY --from=build /opt/leadgate /opt/leadgate
USER leadgate
WORKDIR /home/leadgate

# Serving needs only the exported model, so the downloaded base stays out of the image.
RUN HF_HOME=/tmp/base-model leadgate model prepare && rm -rf /tmp/base-model

EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz', timeout=4)"]
CMD ["leadgate", "serve", "--host", "0.0.0.0"]
