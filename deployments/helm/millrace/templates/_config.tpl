{{/* The keys that the chart adds to the configuration. */}}
{{- define "millrace.addedConfig" -}}
{{- $scheme := empty .Values.tls.secret | ternary "http" "https" }}
{{- $roles := dict "speed" list "serving" list }}
{{- range $workload := include "millrace.workloads" . | fromJsonArray }}
  {{- if and .stateful (not .spare) }}
    {{- $urls := list }}
    {{- range until (int (get $.Values .role).replicas) }}
      {{- $host := printf "%s-%d.%s.%s.svc.%s" $workload.name . $workload.service $.Release.Namespace $.Values.clusterDomain }}
      {{- $urls = append $urls (printf "%s://%s:8080" $scheme $host) }}
    {{- end }}
    {{- if .shard }}
      {{- $urls = append (get $roles .role) $urls }}
    {{- end }}
    {{- $_ := set $roles .role $urls }}
  {{- end }}
{{- end }}
{{- toYaml (dict "roles" $roles) }}
{{- if .Values.tls.secret }}
tls:
  cert_file: /etc/millrace-tls/tls.crt
  key_file: /etc/millrace-tls/tls.key
  server_name: {{ quote .Values.tls.serverName }}
  {{- with .Values.tls.caKey }}
  ca_file: /etc/millrace-tls/{{ . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Those keys come last, so that the server's errors have the line numbers of the user's file. */}}
{{- define "millrace.config" -}}
{{- printf "%s\n%s\n" .Values.config (include "millrace.addedConfig" .) }}
{{- end }}

{{/* A hash of what the pods must be replaced for. A reload cannot change the added keys. */}}
{{- define "millrace.configHash" -}}
{{- if eq .Values.onConfigChange "reload" }}
{{- include "millrace.addedConfig" . | sha256sum }}
{{- else }}
{{- list (include "millrace.config" .) .Values.files | toJson | sha256sum }}
{{- end }}
{{- end }}
