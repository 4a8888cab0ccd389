# Alert rules for Prometheus, which scrapes /metrics of every node as the job `retrace`.
groups:
  - name: retrace
    rules:
      - alert: RetraceNodeDown
        expr: up{job="retrace"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: RetraceDatabaseAway
        expr: retrace_database_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't reach Postgres"

      - alert: RetraceDatabaseReadOnly
        expr: retrace_database_writable == 0 and retrace_database_up == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Postgres is read-only, so no command is taken

      - alert: RetraceNatsAway
        expr: retrace_nats_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't reach NATS"

      - alert: RetraceNoLeader
        expr: max by (job) (retrace_has_leader) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No node leads, so no robot is driven

      - alert: RetraceLeaderKeepsChanging
        expr: sum by (job) (increase(retrace_leader_terms_total[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: The leader keeps changing, and robots stop each time

      - alert: RetraceIngestionStuck
        expr: max by (job) (retrace_ingestion_stuck) == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Robots' messages wait and are not stored. /readyz says why

      - alert: RetraceIngestionBehind
        expr: max by (job, stream) (retrace_ingestion_backlog) > 100000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More comes into {{ $labels.stream }} than can be stored"

      - alert: RetraceNatsStoreFull
        expr: max by (job) (retrace_nats_store_full) == 1
        labels: {severity: critical}
        annotations:
          summary: JetStream's store is full, and drops what robots publish

      - alert: RetraceProjectionStopped
        expr: max by (job, projection) (retrace_projection_stopped) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The read model {{ $labels.projection }} can't apply an event"

      - alert: RetraceDeadLetters
        expr: sum by (job) (increase(retrace_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Robots send messages that are not understood

      # Only the leader's count of open alerts is current.
      - alert: RetraceSiteAlert
        expr: |
          retrace_alerts_open{kind=~"estop|duplicate_robot|disk_low"} > 0
            and on (instance) retrace_leader == 1
        labels: {severity: critical}
        annotations:
          summary: "An alert of the kind {{ $labels.kind }} is open"
