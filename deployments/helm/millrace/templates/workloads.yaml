{{- $hash := include "millrace.configHash" . }}
{{- range include "millrace.workloads" . | fromJsonArray }}
{{- $own := get $.Values .role }}
{{- $labels := include "millrace.labels" (list $ .) }}
---
apiVersion: apps/v1
kind: {{ .stateful | ternary "StatefulSet" "Deployment" }}
metadata:
  name: {{ .name }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ int $own.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template: {{- include "millrace.pod" (list $ . $hash) | nindent 4 }}
  {{- if .stateful }}
  serviceName: {{ .service }}
  {{- /* Replicas start together. An update still replaces one at a time. */}}
  podManagementPolicy: Parallel
  minReadySeconds: {{ int $own.minReadySeconds }}
  {{- with $own.storage }}
  {{- /* A volume can be rebuilt, and one left behind would keep cached copies of erased events. */}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote . }}}
  {{- end }}
  {{- else }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .name }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  {{- /* While Kafka is down no pod is ready, which must not hold up a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}
