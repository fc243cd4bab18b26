node: {{.Name}}
{{if .Store}}store: "{{.Store}}"{{else}}data: data{{end}}

sinks:
{{- range .Collections}}
  {{.}}:
    sql:
      url: "{{$.Sink}}"
      columns: {data: {value: ., type: json}}
{{- end}}
