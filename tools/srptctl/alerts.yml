# SPDX-License-Identifier: GPL-2.0
# Prometheus's alert rules for the output of "srptctl metrics".
groups:
  - name: srpt
    rules:
      - alert: SrptCommandStalled
        expr: srpt_oldest_command_seconds >= 10
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.backstore }} has not answered {{ $labels.host }} for 10 s"

      - alert: SrptDiskFailing
        expr: srpt_disk_failure_age_seconds < 600
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.backstore }} fails the I/O of {{ $labels.host }}"

      - alert: SrptDiskSlow
        expr: >
          histogram_quantile(0.99,
            rate(srpt_stage_duration_seconds_bucket{stage="backend"}[5m])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.backstore }} takes over a second for {{ $labels.host }}"

      - alert: SrptHostLostPath
        expr: 0 < srpt_host_paths < srpt_host_paths_expected
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host }} has lost a path"

      - alert: SrptPortDown
        expr: srpt_port_up == 0 and srpt_port_exported == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }} port {{ $labels.port }} is down"

      - alert: SrptPortErrors
        expr: increase(srpt_port_errors_total{counter!="link_downed"}[10m]) > 10
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.counter }} rises on {{ $labels.device }} port {{ $labels.port }}"

      - alert: SrptDoctorError
        expr: srpt_doctor_findings{level="error"} > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "srptctl doctor finds an error in its check of {{ $labels.check }}"

      - alert: SrptDoctorWarning
        expr: srpt_doctor_findings{level="warning"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "srptctl doctor has a warning in its check of {{ $labels.check }}"

      - alert: SrptMetricsMissing
        expr: srpt_up == 0 or time() - node_textfile_mtime_seconds{file=~"(.*/)?srpt.prom"} > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The SRP target's metrics are absent or stale"
