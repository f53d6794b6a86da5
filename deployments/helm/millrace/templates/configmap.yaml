{{- $given := fromYaml .Values.config }}
{{- $config := include "millrace.config" . }}
{{- if $given.Error }}
  {{- fail (printf "cannot read config: %s; try `millrace check` on it" $given.Error) }}
{{- else if or (hasKey $given "roles") (hasKey $given "tls") }}
  {{- fail "cannot use a config with `roles` or `tls`: remove them, as the chart writes both" }}
{{- else if not (and $given.kafka $given.store) }}
  {{- fail "cannot run separate roles on this config: add `kafka` and `store`" }}
{{- else if not (fromYaml $config).roles }}
  {{- fail "cannot add `roles` to config: write it as one YAML document, with each top key at the start of a line" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "millrace.name" . }}-config
  labels: {{- include "millrace.labels" (list . dict) | nindent 4 }}
data:
  millrace.yaml: {{ toJson $config }}
  {{- range $name, $text := .Values.files }}
  {{ quote $name }}: {{ toJson $text }}
  {{- end }}
