{{/* The start of every name. A StatefulSet's may have 52 characters, of which a role and a shard take up to 17. */}}
{{- define "millrace.name" -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,34}$" .Release.Name) }}
{{- fail "cannot name Services and pods after this release: use up to 35 lower-case letters, digits and hyphens, a letter first" }}
{{- end }}
{{- .Release.Name }}
{{- end }}

{{/*
Every Deployment and StatefulSet, as a JSON list. A speed shard's id has the number of shards in it,
so that no URL ever leads to a process with another --shard, and two sets can run side by side.
A serving process answers for any shard, so it keeps its name, and with that its cached files.
*/}}
{{- define "millrace.workloads" -}}
{{- $all := list }}
{{- range $role := list "ingest" "query" "batch" "speed" "serving" }}
  {{- $values := get $.Values $role }}
  {{- $service := printf "%s-%s" (include "millrace.name" $) $role }}
  {{- $common := dict "role" $role "service" $service "stateful" (not (has $role (list "ingest" "query"))) }}
  {{- if not $values.shards }}
    {{- $all = append $all (merge (dict "name" $service) $common) }}
  {{- end }}
  {{- range $count := list (int $values.shards) (int $values.spareShards) | uniq }}
    {{- range $ordinal := until $count }}
      {{- $id := eq $role "speed" | ternary (printf "%dof%d" $ordinal $count) (toString $ordinal) }}
      {{- $own := dict "name" (printf "%s-%s" $service $id) "id" $id "shard" (printf "%d/%d" $ordinal $count) }}
      {{- $all = append $all (merge $own $common (dict "spare" (ne $count (int $values.shards)))) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson $all }}
{{- end }}

{{/* Takes the root and a workload, or only its role. Selectors use these too, so they hold no version. */}}
{{- define "millrace.labels" -}}
{{- $workload := index . 1 -}}
app.kubernetes.io/name: millrace
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with $workload.role }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- with $workload.id }}
millrace/shard: {{ quote . }}
{{- end }}
{{- end }}
