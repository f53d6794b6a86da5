{{/* Takes the root, a workload and the configuration's hash. */}}
{{- define "millrace.pod" -}}
{{- $root := first . }}
{{- $workload := index . 1 }}
{{- $values := $root.Values }}
{{- $own := get $values $workload.role }}
{{- $labels := include "millrace.labels" (list $root $workload) }}
{{- $scheme := empty $values.tls.secret | ternary "HTTP" "HTTPS" -}}
metadata:
  labels: {{- $labels | nindent 4 }}
  annotations: {{- merge (dict "millrace/config-hash" (last .)) (default dict $values.podAnnotations) | toYaml | nindent 4 }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  {{- with $values.serviceAccountName }}
  serviceAccountName: {{ quote . }}
  {{- end }}
  {{- with $values.imagePullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- with pick $own "nodeSelector" "tolerations" }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- /* The pause before a stop, 10 seconds for requests under way, and time to close files. */}}
  terminationGracePeriodSeconds: 45
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  {{- /* A node that lacks a key of any constraint gets no score, so zones, which not all clusters have, are left to affinity. */}}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- $labels | nindent 10 }}
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm:
            topologyKey: topology.kubernetes.io/zone
            labelSelector:
              matchLabels: {{- $labels | nindent 16 }}
  containers:
    - name: millrace
      image: {{ $own.image | default $values.image | quote }}
      args:
        - serve
        - --role={{ $workload.role }}
        {{- with $workload.shard }}
        - --shard={{ . }}
        {{- end }}
        - --config=/etc/millrace/millrace.yaml
        - --data-dir=/data
        - --listen=:8080
        - --log-format=json
        - --log-level={{ $values.logLevel }}
      ports:
        - {name: api, containerPort: 8080}
      env:
        - name: MILLRACE_TOKEN
          valueFrom:
            secretKeyRef: {name: {{ quote $values.secrets.token }}, key: MILLRACE_TOKEN}
        {{- range $name, $value := $values.env }}
        - {name: {{ quote $name }}, value: {{ quote $value }}}
        {{- end }}
      {{- /* The query role never opens the store. */}}
      {{- with append (default list $values.secrets.env) (eq $workload.role "query" | ternary "" $values.secrets.s3) | compact }}
      envFrom:
        {{- range . }}
        - secretRef: {name: {{ quote . }}}
        {{- end }}
      {{- end }}
      {{- /* Only readiness asks /readyz: a restart does not bring Kafka or the store back. */}}
      startupProbe:
        httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 300
      livenessProbe:
        httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
        periodSeconds: 5
        timeoutSeconds: 5
        failureThreshold: 3
      {{- if not $workload.stateful }}
      {{- /* The server closes its port at SIGTERM, while the Service may still send it connections. */}}
      lifecycle:
        preStop:
          sleep: {seconds: 5}
      {{- end }}
      resources: {{- toYaml $own.resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: config, mountPath: /etc/millrace, readOnly: true}
        - {name: data, mountPath: /data}
        - {name: tmp, mountPath: /tmp}
        {{- if $values.tls.secret }}
        - {name: tls, mountPath: /etc/millrace-tls, readOnly: true}
        {{- end }}
        {{- with $values.volumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    - {name: config, configMap: {name: {{ include "millrace.name" $root }}-config}}
    - {name: tmp, emptyDir: {}}
    {{- if not $own.storage }}
    - {name: data, emptyDir: {}}
    {{- end }}
    {{- with $values.tls.secret }}
    - {name: tls, secret: {secretName: {{ quote . }}}}
    {{- end }}
    {{- with $values.volumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
