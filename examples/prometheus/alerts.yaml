# Alert rules for Prometheus, for nodes that are scraped as the job "syncline".
# The waits suit links that come and go; shorten them where yours should not.
groups:
  - name: syncline
    rules:
      - alert: SynclineDown
        expr: up{job="syncline"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: SynclineIntakePaused
        expr: syncline_intake_paused == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes no new records, as its disk is nearly full"

      - alert: SynclineDiskFilling
        expr: predict_linear(syncline_disk_free_bytes[1d], 7 * 86400) < 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} will be full within a week"
          description: "Free some space, or give its collections a keep."

      - alert: SynclinePlatformDown
        expr: syncline_source_down == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The platform of {{ $labels.source }} is failing"
          description: "Try it with: syncline poll --dry-run {{ $labels.source }}"

      - alert: SynclineDevicesUnreachable
        expr: syncline_source_devices{state="unreachable"} > 0 unless ignoring (state) syncline_source_down == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Queries fail for {{ $value }} devices of {{ $labels.source }}"
          description: "List them with: syncline devices --failing {{ $labels.source }}"

      - alert: SynclineDevicesSilent
        expr: syncline_source_devices{state="silent"} > ignoring (state) 0.1 * sum without (state) (syncline_source_devices)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} devices of {{ $labels.source }} are silent, which is over a tenth"

      - alert: SynclineFlowFailing
        expr: increase(syncline_flow_failures_total[15m]) > 0 or syncline_flow_failing == 1
        labels: {severity: critical}
        annotations:
          summary: "Runs of {{ $labels.flow }} fail"
          description: "See why with: syncline flow show {{ $labels.flow }}"

      - alert: SynclineFlowSlow
        expr: increase(syncline_flow_missed_deadlines_total[1h]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.flow }} keeps missing its deadline"

      - alert: SynclinePeerFailing
        expr: syncline_peer_failing == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot sync with {{ $labels.peer }}"

      - alert: SynclineEdgeAway
        expr: time() - (syncline_edges_oldest_contact_timestamp_seconds > 0) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "An edge has not dialled {{ $labels.instance }} for {{ $value | humanizeDuration }}"

      - alert: SynclineSinkBehind
        expr: time() - (syncline_sink_waiting_since_timestamp_seconds > 0) > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Records have waited {{ $value | humanizeDuration }} for the sink {{ $labels.sink }}"

      # Conflicts, rows set aside, wrong clocks and all else that status lists.
      - alert: SynclineNeedsAttention
        expr: syncline_problems > 0
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} lists {{ $value }} problems"
          description: "See them on the status page, or with: syncline status"
