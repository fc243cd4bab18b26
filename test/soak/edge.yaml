node: {{.Name}}
data: data

x-platform: &platform
  {{- if .Paged}}
  url: http://{{.Platform}}/readings?devices={devices}&start={from}&end={to}
  batch: 3
  device: .station
  paging: {next: .next}
  {{- else}}
  url: http://{{.Platform}}/devices/{device}/readings?start={from}&end={to}
  limit: {{.Limit}}
  {{- end}}
  records: .data[]
  time: .ts
  time_format: rfc3339_ms
  period: {{.Period}}
  since: 1h
  collection: readings

sources:
  erratic:
    <<: *platform
    devices: [{{range .Erratic}}{{.}},{{end}}]
    prefix: "{node}/erratic/"
    lookback: {{.Lookback}}
  # Here no second look can mend a loss.
  punctual:
    <<: *platform
    devices: [{{range .Punctual}}{{.}},{{end}}]
    prefix: "{node}/punctual/"
    lookback: 0
    policy: {{if .Paged}}adaptive{{else}}slots{{end}}

flows:
  tally:
    trigger: {change: [readings]}
    services:
      convert:
        class: collect
        reads: [readings]
        jq: 'select(.data.values.level) | {id, data: (.data | {device, mm: (.values.level * 10)})}'
      relay:
        class: analyze
        after: [convert]
        run: [cat]
        writes: levels
      # Running totals: a line that is lost or read twice shows in them for good.
      total:
        class: control
        after: [relay]
        reads: [{collection: totals-{{.Name}}, mode: all}]
        writes: totals-{{.Name}}
        slurp: true
        jq: |
          group_by(.data.device)[] | map(.data)
          | {id: .[0].device, data: {device: .[0].device, n: (map(.n // 1) | add), mm: (map(.mm) | add)}}

# Each record has one way to each node, so that no second way can hide a loss.
peers:
{{- range .Peers}}
  {{.Name}}:
    url: http://{{.Addr}}
    token: {{.Token}}
    collections:
      readings: push
      levels: push
      totals-{{$.Name}}: push
      {{- if .Pull}}
      {{.Pull}}: pull
      {{- end}}
{{- end}}
