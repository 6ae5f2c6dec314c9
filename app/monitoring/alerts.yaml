# Alert rules for Prometheus. Name this file under rule_files, and call the scrape job `leadgate`.
# Gauges from the database are the same at every replica, so they are joined with max, and counts with sum.
groups:
  - name: leadgate-service
    rules:
      - alert: LeadgateDown
        expr: up{job="leadgate"} == 0 or absent(up{job="leadgate"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Prometheus cannot scrape {{ or $labels.instance \"any Leadgate\" }}."
      - alert: LeadgateDatabaseDown
        expr: leadgate_database_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} gets no answer from PostgreSQL, so it refuses leads."
      - alert: LeadgateModelDown
        expr: leadgate_model_up == 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot load the active model. Its log says why."
      - alert: LeadgateFailing
        expr: sum(increase(leadgate_requests_total{status_code="500"}[10m])) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: Requests keep ending in 500. Look for request.failed in the log.
      - alert: LeadgateOverloaded
        expr: sum(rate(leadgate_requests_refused_total{cause=~"capacity|bodies|deadline"}[2m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Requests keep being refused for want of room or time. Add workers or replicas.
      - alert: LeadgateRateLimited
        expr: sum(rate(leadgate_requests_refused_total{cause="rate_limit"}[5m])) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A key or a source keeps meeting its rate limit.
      - alert: LeadgateSlow
        expr: >
          histogram_quantile(0.95, sum by (le) (
            rate(leadgate_request_duration_seconds_bucket{path="/v1/leads", status_code="200"}[5m])
          )) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: One lead in twenty takes over a second. The stages' durations show where.

  - name: leadgate-work
    rules:
      - alert: LeadgateJobsLate
        expr: max by (kind) (leadgate_job_age_seconds) > 300
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.kind }} jobs wait over five minutes. Is a worker running, with the same --config?"
      - alert: LeadgateJobsFailed
        expr: max by (kind) (leadgate_jobs{state="failed"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.kind }} jobs have been given up. They are in the table pgqueuer."
      - alert: LeadgateLogUnsealed
        expr: max(leadgate_unsealed_age_seconds) > 300
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The log is not being sealed. Whoever runs the jobs does that.
      - alert: LeadgateReviewLate
        expr: max(leadgate_review_age_seconds) > 24 * 3600
        labels: {severity: ticket}
        annotations:
          summary: A lead has waited over a day for a reviewer.
      - alert: LeadgatePolicyRefused
        expr: leadgate_policy_refused == 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} has refused its policy file. `leadgate policy check` says why."
      - alert: LeadgateLlmBudget
        expr: max(leadgate_llm_calls_today) > 0.9 * min(leadgate_llm_calls_budget)
        labels: {severity: ticket}
        annotations:
          summary: Over 90% of today's LLM calls are spent. After the last, unsure leads go to review.

  - name: leadgate-connections
    rules:
      - alert: LeadgateSourceSilent
        expr: time() - max by (source) (leadgate_source_last_event_timestamp_seconds) > 24 * 3600
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "The source {{ $labels.source }} has sent nothing for a day, or never has."
      - alert: LeadgateEventsUnreadable
        expr: max by (source) (delta(leadgate_events{state="unreadable"}[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "New events of {{ $labels.source }} cannot be read. `leadgate events list` says why."
      - alert: LeadgateDeliveriesStuck
        expr: max by (sink) (leadgate_delivery_age_seconds) > 3600
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "A delivery to {{ $labels.sink }} has not gone through in an hour."
      - alert: LeadgateDeliveriesDead
        expr: max by (sink) (leadgate_deliveries{state="dead"}) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Deliveries to {{ $labels.sink }} have been given up. `leadgate deliveries retry` sends them again."
