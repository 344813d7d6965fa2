{{/* Takes the root and a service. Yields the variables that are not secret. */}}
{{- define "ghostlab.variables" -}}
{{- $root := first . }}
{{- $values := $root.Values }}
{{- $urls := $values.nats.externalUrls }}
{{- if not $urls }}
{{- range include "ghostlab.natsHosts" $root | fromJsonArray }}
{{- $urls = append $urls (printf "nats://%s:4222" .) }}
{{- end }}
{{- end }}
GHOSTLAB_SHARED: "true"
GHOSTLAB_NATS_URL: {{ join "," $urls | quote }}
GHOSTLAB_NATS_USER: {{ last . }}
GHOSTLAB_NATS_REPLICAS: {{ $values.nats.replicas | quote }}
GHOSTLAB_METRICS_ADDRESS: ":9100"
GHOSTLAB_DRAIN_SECONDS: {{ $values.drainSeconds | quote }}
GHOSTLAB_RETENTION_DAYS: {{ $values.retentionDays | quote }}
GHOSTLAB_ALLOWED_URLS: {{ join "," $values.allowedUrls | quote }}
GHOSTLAB_MAX_REQUEST_SIZE: {{ $values.limits.requestSize | quote }}
GHOSTLAB_MAX_ARTIFACT_SIZE: {{ $values.limits.artifactSize | quote }}
GHOSTLAB_MAX_CASES: {{ $values.limits.cases | int | quote }}
OTEL_EXPORTER_OTLP_ENDPOINT: {{ $values.otlpEndpoint | quote }}
{{- if eq (last .) "gateway" }}
GHOSTLAB_GATEWAY_LISTEN: "[::]:50051"
{{- if $values.gateway.tls.enabled }}
GHOSTLAB_TLS_CERT_FILE: /etc/ghostlab/tls/tls.crt
GHOSTLAB_TLS_KEY_FILE: /etc/ghostlab/tls/tls.key
{{- end }}
{{- else if eq (last .) "sandbox-broker" }}
GHOSTLAB_SANDBOX_BACKEND: kubernetes
GHOSTLAB_SANDBOX_PORT: "7000"
GHOSTLAB_SANDBOX_NAMESPACE: {{ include "ghostlab.sandboxNamespace" $root }}
GHOSTLAB_SANDBOX_IMAGE: {{ $values.sandboxes.image | quote }}
GHOSTLAB_SANDBOX_RUNTIME_CLASS: {{ $values.sandboxes.runtimeClass | quote }}
GHOSTLAB_SANDBOX_PULL_SECRET: {{ $values.sandboxes.pullSecret | quote }}
GHOSTLAB_SANDBOX_CAPACITY: {{ $values.sandboxes.capacity | quote }}
GHOSTLAB_SANDBOX_DEFAULT_CPU: {{ $values.sandboxes.cpu | quote }}
GHOSTLAB_SANDBOX_DEFAULT_MEMORY: {{ $values.sandboxes.memory | quote }}
GHOSTLAB_SANDBOX_ALLOW_NETWORK: {{ $values.sandboxes.allowNetwork | quote }}
{{- end }}
{{- end }}

{{/* Takes the root and a service. Each service gets only the secrets that it uses. */}}
{{- define "ghostlab.environment" -}}
{{- $root := first . }}
{{- $service := last . }}
{{- $secrets := $root.Values.secrets }}
{{- $own := (include "ghostlab.settingsOf" . | fromJson).env -}}
env:
  {{- range $name, $value := mergeOverwrite (include "ghostlab.variables" . | fromYaml) $own }}
  - {name: {{ $name }}, value: {{ $value | quote }}}
  {{- end }}
  - name: GHOSTLAB_NATS_PASSWORD
    valueFrom: {secretKeyRef: {name: {{ include "ghostlab.natsSecret" $root }}, key: {{ $service }}}}
  {{- if eq $service "gateway" }}
  - name: GHOSTLAB_TOKENS
    valueFrom: {secretKeyRef: {name: {{ include "ghostlab.tokenSecret" $root }}, key: tokens}}
  - name: GHOSTLAB_READ_TOKENS
    valueFrom: {secretKeyRef: {name: {{ include "ghostlab.tokenSecret" $root }}, key: read-tokens, optional: true}}
  {{- else if eq $service "sandbox-broker" }}
  - name: GHOSTLAB_SANDBOX_HOST
    valueFrom: {fieldRef: {fieldPath: status.podIP}}
  {{- else if and (eq $service "reporting") $secrets.database }}
  - name: GHOSTLAB_DATABASE_URL
    valueFrom: {secretKeyRef: {name: {{ $secrets.database }}, key: url}}
  {{- end }}
{{- if and (eq $service "gateway") $secrets.webhooks }}
envFrom: [{secretRef: {name: {{ $secrets.webhooks }}}}]
{{- else if and (has $service (list "planner" "conversation" "judge" "reporting")) $secrets.models }}
envFrom: [{secretRef: {name: {{ $secrets.models }}}}]
{{- end }}
{{- end }}
