# For `promtool test rules`.
rule_files: [../app/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy service with a passing burst raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="leadgate", instance="a"}', values: 1x30 0 1x60}
      - {series: 'leadgate_database_up{instance="a"}', values: 1x30 0 1x60}
      - {series: 'leadgate_model_up{instance="a"}', values: 1x90}
      - {series: 'leadgate_policy_refused{instance="a"}', values: 0x30 1 1 0x60}
      - {series: 'leadgate_requests_total{status_code="500"}', values: 0x30 1x60}
      - {series: 'leadgate_requests_refused_total{cause="capacity"}', values: 0x30 900x60}
      - {series: 'leadgate_requests_refused_total{cause="rate_limit"}', values: 0x30 900x60}
      - {series: 'leadgate_request_duration_seconds_bucket{path="/v1/leads", status_code="200", le="0.025"}', values: 0+100x90}
      - {series: 'leadgate_request_duration_seconds_bucket{path="/v1/leads", status_code="200", le="+Inf"}', values: 0+100x90}
      - {series: 'leadgate_job_age_seconds{kind="escalate"}', values: 2x90}
      - {series: 'leadgate_jobs{kind="escalate", state="later"}', values: 5x90}
      - {series: 'leadgate_unsealed_age_seconds', values: 2x90}
      - {series: 'leadgate_review_age_seconds', values: 0+60x90}
      - {series: 'leadgate_llm_calls_today{instance="a"}', values: 600x90}
      - {series: 'leadgate_llm_calls_today{instance="b"}', values: 600x90}
      - {series: 'leadgate_llm_calls_budget{instance="a"}', values: 1000x90}
      - {series: 'leadgate_source_last_event_timestamp_seconds{source="site"}', values: 0+60x90}
      - {series: 'leadgate_events{source="site", state="unreadable"}', values: 3x90}
      - {series: 'leadgate_delivery_age_seconds{sink="crm"}', values: 30x90}
      - {series: 'leadgate_deliveries{sink="crm", state="dead"}', values: 0x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: []}

  - name: each fault raises its alert, and two replicas that see one queue raise it once
    interval: 1m
    input_series:
      - {series: 'up{job="leadgate", instance="a"}', values: 0x70}
      - {series: 'leadgate_database_up{instance="b"}', values: 0x70}
      - {series: 'leadgate_model_up{instance="b"}', values: 0x70}
      - {series: 'leadgate_policy_refused{instance="b"}', values: 1x70}
      - {series: 'leadgate_requests_total{status_code="500"}', values: 0+1x70}
      - {series: 'leadgate_requests_refused_total{cause="capacity"}', values: 0+1x70}
      - {series: 'leadgate_requests_refused_total{cause="rate_limit"}', values: 0+1x70}
      - {series: 'leadgate_request_duration_seconds_bucket{path="/v1/leads", status_code="200", le="2.5"}', values: 0+90x70}
      - {series: 'leadgate_request_duration_seconds_bucket{path="/v1/leads", status_code="200", le="+Inf"}', values: 0+100x70}
      - {series: 'leadgate_job_age_seconds{kind="escalate", instance="b"}', values: 0+60x70}
      - {series: 'leadgate_job_age_seconds{kind="escalate", instance="c"}', values: 0+60x70}
      - {series: 'leadgate_jobs{kind="brief", state="failed"}', values: 1x70}
      - {series: 'leadgate_unsealed_age_seconds', values: 0+60x70}
      - {series: 'leadgate_review_age_seconds', values: 86000+60x70}
      - {series: 'leadgate_llm_calls_today', values: 901x70}
      - {series: 'leadgate_llm_calls_budget', values: 1000x70}
      - {series: 'leadgate_source_last_event_timestamp_seconds{source="fair"}', values: -90000x70}
      - {series: 'leadgate_source_last_event_timestamp_seconds{source="site"}', values: 0+60x70}
      - {series: 'leadgate_events{source="site", state="unreadable"}', values: 0+1x70}
      - {series: 'leadgate_delivery_age_seconds{sink="crm"}', values: 0+60x70}
      - {series: 'leadgate_deliveries{sink="crm", state="dead"}', values: 1x70}
    promql_expr_test:
      - expr: sum without (alertstate, severity, job) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="LeadgateDown", instance="a"}', value: 1}
          - {labels: '{alertname="LeadgateDatabaseDown", instance="b"}', value: 1}
          - {labels: '{alertname="LeadgateModelDown", instance="b"}', value: 1}
          - {labels: '{alertname="LeadgateFailing"}', value: 1}
          - {labels: '{alertname="LeadgateOverloaded"}', value: 1}
          - {labels: '{alertname="LeadgateRateLimited"}', value: 1}
          - {labels: '{alertname="LeadgateSlow"}', value: 1}
          - {labels: '{alertname="LeadgateJobsLate", kind="escalate"}', value: 1}
          - {labels: '{alertname="LeadgateJobsFailed", kind="brief"}', value: 1}
          - {labels: '{alertname="LeadgateLogUnsealed"}', value: 1}
          - {labels: '{alertname="LeadgateReviewLate"}', value: 1}
          - {labels: '{alertname="LeadgatePolicyRefused", instance="b"}', value: 1}
          - {labels: '{alertname="LeadgateLlmBudget"}', value: 1}
          - {labels: '{alertname="LeadgateSourceSilent", source="fair"}', value: 1}
          - {labels: '{alertname="LeadgateEventsUnreadable", source="site"}', value: 1}
          - {labels: '{alertname="LeadgateDeliveriesStuck", sink="crm"}', value: 1}
          - {labels: '{alertname="LeadgateDeliveriesDead", sink="crm"}', value: 1}

  - name: a Prometheus that finds no Leadgate at all says so
    interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: LeadgateDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: leadgate, severity: page}
            exp_annotations: {summary: Prometheus cannot scrape any Leadgate.}
