groups:
  - name: ghostlab
    rules:
      - alert: GhostlabServiceMissing
        expr: (count(count by (name) (ghostlab_service_info)) or vector(0)) < 8
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: At least one of the eight services has no replica.
      - alert: GhostlabQueueBacklog
        expr: max by (queue) (ghostlab_queue_waiting) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Work has waited on {{ $labels.queue }} for 15 minutes. Add replicas or slots.
      - alert: GhostlabHarnessErrors
        expr: sum(rate(ghostlab_cases_total{status="harness_error"}[15m])) / sum(rate(ghostlab_cases_total[15m])) > 0.02
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: More than 2% of cases end in a failure of the lab itself.
      - alert: GhostlabRedeliveries
        expr: sum by (queue) (rate(ghostlab_redeliveries_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workers of {{ $labels.queue }} keep dying or stalling.
      - alert: GhostlabSlowSandboxes
        expr: histogram_quantile(0.95, sum by (le, backend) (rate(ghostlab_sandbox_start_seconds_bucket[15m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Sandboxes on {{ $labels.backend }} take more than a minute to start.
      - alert: GhostlabWebhookGivenUp
        expr: sum(increase(ghostlab_webhook_attempts_total{outcome="given_up"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A webhook endpoint missed an event. `ghostlab events --after` still has it.
