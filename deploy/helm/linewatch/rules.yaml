groups:
  - name: linewatch-records
    rules:
      # A part of CPU time for the timer, and of load latency for hardware.
      - record: workload:linewatch_contended:ratio_rate5m
        expr: |
          rate(linewatch_contended_cpu_seconds_total[5m])
            / ignoring (verdict) group_left () (rate(linewatch_workload_cpu_seconds_total[5m]) > 0)
          or
          rate(linewatch_contended_load_cycles_total[5m])
            / ignoring (verdict) group_left () (rate(linewatch_workload_load_cycles_total[5m]) > 0)
      - record: socket:linewatch_memory_bytes:rate5m
        expr: sum without (controller) (rate(linewatch_memory_bytes_total[5m]))

  - name: linewatch-contention
    rules:
      - alert: LinewatchFalseSharing
        expr: |
          sum without (verdict) (workload:linewatch_contended:ratio_rate5m{verdict=~"false_sharing|mixed"}) > 0.1
          and sum without (verdict) (rate(linewatch_contended_samples_total[5m])) > 2
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.workload }} spends {{ $value | humanizePercentage }} at falsely shared cache lines"
          description: &dig >-
            On {{ $labels.instance }}, run
            `linewatch top --since 15m{{ if $labels.pod }} --pod {{ $labels.namespace }}/{{ $labels.pod }}{{ end }}`.
          runbook: docs/runbook.md#linewatchfalsesharing
      - alert: LinewatchTrueSharing
        expr: |
          sum without (verdict) (workload:linewatch_contended:ratio_rate5m{verdict=~"true_sharing|contended"}) > 0.25
          and sum without (verdict) (rate(linewatch_contended_samples_total[5m])) > 2
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.workload }} spends {{ $value | humanizePercentage }} at shared counters or locks"
          description: *dig
          runbook: docs/runbook.md#linewatchtruesharing

  - name: linewatch-agent
    rules:
      - alert: LinewatchDown
        expr: up == 0 and on (job, instance) last_over_time(linewatch_build_info[6h])
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} does not answer"
          runbook: docs/runbook.md#linewatchdown
      - alert: LinewatchNoSource
        expr: max without (source, reason) (linewatch_source_up) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} has nothing to sample with"
          runbook: docs/runbook.md#linewatchnosource
      - alert: LinewatchLosingSamples
        expr: |
          sum without (reason) (rate(linewatch_samples_lost_total{reason!="watchpoint_burst"}[5m]))
            / rate(linewatch_samples_taken_total[5m]) > 0.05
          or rate(linewatch_throttles_total[5m]) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} loses samples"
          runbook: docs/runbook.md#linewatchlosingsamples
      - alert: LinewatchPmuShared
        expr: rate(linewatch_event_running_seconds_total[5m]) / rate(linewatch_event_enabled_seconds_total[5m]) < 0.9
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "Another tool on {{ $labels.instance }} keeps {{ $labels.event }} off the PMU"
          runbook: docs/runbook.md#linewatchpmushared
      - alert: LinewatchAgentCostly
        expr: rate(linewatch_agent_cpu_seconds_total[5m]) / (linewatch_sampled_cpus > 0) > 0.01
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} takes over 1% of its machine"
          runbook: docs/runbook.md#linewatchagentcostly
      - alert: LinewatchConfigInvalid
        expr: linewatch_config_last_reload_successful == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} runs on its old config"
          runbook: docs/runbook.md#linewatchconfiginvalid
