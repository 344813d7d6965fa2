{{- define "ghostlab.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}
{{- end }}

{{- define "ghostlab.sandboxNamespace" -}}
{{ .Values.sandboxes.namespace | default (printf "%s-sandboxes" (include "ghostlab.name" .)) }}
{{- end }}

{{- define "ghostlab.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "ghostlab.tokenSecret" -}}
{{ .Values.secrets.tokens | default (printf "%s-tokens" (include "ghostlab.name" .)) }}
{{- end }}

{{- define "ghostlab.tlsSecret" -}}
{{ .Values.gateway.tls.existingSecret | default (printf "%s-tls" (include "ghostlab.name" .)) }}
{{- end }}

{{- define "ghostlab.natsSecret" -}}
{{- if and .Values.nats.externalUrls (not .Values.nats.existingSecret) }}
{{- fail "nats.externalUrls needs nats.existingSecret, with a password under each service's name." }}
{{- end -}}
{{ .Values.nats.existingSecret | default (printf "%s-nats" (include "ghostlab.name" .)) }}
{{- end }}

{{/* The host of each NATS node, as a JSON list. */}}
{{- define "ghostlab.natsHosts" -}}
{{- $name := include "ghostlab.name" . }}
{{- $hosts := list }}
{{- range until (int .Values.nats.replicas) }}
{{- $hosts = append $hosts (printf "%s-nats-%d.%s-nats.%s.svc" $name . $name $.Release.Namespace) }}
{{- end -}}
{{ toJson $hosts }}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "ghostlab.selector" -}}
app.kubernetes.io/name: ghostlab
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* All eight services. */}}
{{- define "ghostlab.serviceSelector" -}}
app.kubernetes.io/instance: {{ .Release.Name }}
ghostlab-tier: service
{{- end }}

{{- define "ghostlab.podSecurity" -}}
runAsNonRoot: true
runAsUser: 10001
runAsGroup: 10001
fsGroup: 10001
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "ghostlab.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "ghostlab.spread" -}}
- maxSkew: 1
  topologyKey: kubernetes.io/hostname
  whenUnsatisfiable: ScheduleAnyway
  labelSelector:
    matchLabels: {{- include "ghostlab.selector" . | nindent 6 }}
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "ghostlab.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "ghostlab.name" (first .) }}-{{ last . }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "ghostlab.selector" . | nindent 6 }}
{{- end }}

{{/* Takes the root and a service. Yields its settings over the defaults, as JSON. */}}
{{- define "ghostlab.settingsOf" -}}
{{ mergeOverwrite (deepCopy (first .).Values.defaults) (index (first .).Values.services (last .)) | toJson }}
{{- end }}
