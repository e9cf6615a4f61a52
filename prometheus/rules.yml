# Alerts for Evenhand. docs/alerts.md explains them.
groups:
  - name: evenhand
    interval: 1m
    rules:
      # What comes from the database is absent while no replica reaches it, and an alert on an
      # absent series resolves. So each of these keeps its last value until a replica answers
      # again, or Prometheus no longer has the job.
      - record: job:evenhand_unread
        expr: max by (job) (up) unless on (job) evenhand_database_up == 1
      - record: job:evenhand_workers:held
        expr: >
          max by (job) (evenhand_workers)
          or (job:evenhand_workers:held and on (job) job:evenhand_unread)
      - record: monitor:evenhand_monitor_alarm:held
        expr: >
          max by (job, monitor) (evenhand_monitor_alarm)
          or (monitor:evenhand_monitor_alarm:held and on (job) job:evenhand_unread)
      - record: monitor:evenhand_monitor_untested:held
        expr: >
          max by (job, monitor) (evenhand_monitor_untested)
          or (monitor:evenhand_monitor_untested:held and on (job) job:evenhand_unread)
      - record: monitor:evenhand_monitor_events:held
        expr: >
          max by (job, monitor) (evenhand_monitor_events_total)
          or (monitor:evenhand_monitor_events:held and on (job) job:evenhand_unread)

      - alert: FairnessLimitExceeded
        expr: monitor:evenhand_monitor_alarm:held == 1
        labels: { severity: critical }
        annotations:
          summary: Monitor {{ $labels.monitor }} has an open alarm.
      - alert: MonitorCannotTest
        expr: monitor:evenhand_monitor_untested:held == 1
        # A new monitor needs time to get all its groups.
        for: 1d
        labels: { severity: warning }
        annotations:
          summary: Monitor {{ $labels.monitor }} cannot test a limit. Its page says why.
      - alert: MonitorGetsNoEvents
        # A monitor that is younger than a day has nothing to be compared with.
        expr: monitor:evenhand_monitor_events:held == monitor:evenhand_monitor_events:held offset 1d
        labels: { severity: warning }
        annotations:
          summary: Monitor {{ $labels.monitor }} has had no event for a day.
      - alert: EvenhandHasNoWorkers
        expr: job:evenhand_workers:held == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker is alive, so no job is computed.
      - alert: EvenhandDatabaseDown
        expr: evenhand_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach the database."
      - alert: EvenhandUnreachable
        expr: up == 0 and on (job) job:evenhand_workers:held
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the key."
