{{- $services := dict }}
{{- range include "millrace.workloads" . | fromJsonArray }}
  {{- $_ := set $services .service (pick . "role" "stateful") }}
{{- end }}
{{- range $name, $workload := $services }}
{{- $labels := include "millrace.labels" (list $ $workload) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if $workload.stateful }}
  clusterIP: None
  {{- /* Callers fail over by themselves, and a pod that has lost Kafka still answers with allow_stale. */}}
  publishNotReadyAddresses: true
  {{- end }}
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: api, port: 8080, targetPort: api}
{{- end }}
