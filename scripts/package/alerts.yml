# Example alert rules for Prometheus. They expect the scrape job to be called "taskwell".
# The queue's gauges describe the database, so every daemon on it reports the same: hence max().
groups:
  - name: taskwell
    rules:
      - alert: TaskwellDown
        expr: up{job="taskwell"} == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: TaskwellNotReady
        expr: taskwell_ready == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot commit to its database"

      - alert: TaskwellNeedsPerson
        expr: max by (job) (taskwell_tasks_needing_person) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} tasks are in doubt, and taskwell will not ask about them again"
          description: "See them with `taskwell list --needs-person`, or in the console."

      - alert: TaskwellCountsAreStale
        expr: taskwell_counts_age_seconds > 300
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} cannot count its tasks, so the alerts on them are blind"

      - alert: TaskwellSupplierStaysPaused
        expr: max by (job, supplier) (taskwell_supplier_paused) > 0
        for: 12h
        labels: {severity: ticket}
        annotations:
          summary: "Supplier {{ $labels.supplier }} is still paused, and its tasks wait"

      - alert: TaskwellSupplierDown
        expr: max by (job, supplier) (taskwell_supplier_down) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Supplier {{ $labels.supplier }} is down, and its tasks wait"

      - alert: TaskwellDeliveriesFail
        expr: |
          sum by (job, supplier) (rate(taskwell_outcomes_total{kind="deliver", outcome=~"rejected|failed"}[15m]))
            / sum by (job, supplier) (rate(taskwell_outcomes_total{kind="deliver"}[15m])) > 0.1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of deliveries to {{ $labels.supplier }} fail"

      - alert: TaskwellQueueIsLate
        expr: max by (job) (taskwell_queue_oldest_age_seconds) > 600
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "A due task has waited {{ $value | humanizeDuration }}"
          description: "GET /summary shows whose. A paused supplier counts too."

      - alert: TaskwellRefusesRequests
        expr: |
          sum by (job, instance) (rate(taskwell_refusals_total[5m]))
            / sum by (job, instance) (rate(taskwell_http_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} answers {{ $value | humanizePercentage }} of requests with 503"

      - alert: TaskwellCommitsAreSlow
        expr: histogram_quantile(0.99, rate(taskwell_commit_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Commits on {{ $labels.instance }} take {{ $value | humanizeDuration }}"

      - alert: TaskwellWorkersDie
        expr: increase(taskwell_worker_deaths_total[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "A worker on {{ $labels.instance }} died: look for WORKER_DIED in the log"
