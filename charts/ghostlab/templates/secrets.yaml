{{- /* What the chart makes is looked up on an upgrade, and so stays the same. */}}
{{- $name := include "ghostlab.name" . }}
{{- if not .Values.secrets.tokens }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "ghostlab.tokenSecret" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "ghostlab.tokenSecret" . }}
data:
  {{- range list "tokens" "read-tokens" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) }}
  {{- end }}
{{- end }}
{{- if not .Values.nats.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "ghostlab.natsSecret" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "ghostlab.natsSecret" . }}
data:
  {{- /* Letters only: NATS reads a value that starts with a digit as a number. */}}
  {{- range append (keys .Values.services | sortAlpha) "route" }}
  {{ . }}: {{ get $kept . | default (randAlpha 40 | b64enc) }}
  {{- end }}
{{- end }}
{{- if and .Values.gateway.tls.enabled (not .Values.gateway.tls.existingSecret) }}
{{- $host := printf "%s-gateway" $name }}
{{- $inCluster := list $host (printf "%s.%s" $host .Release.Namespace) (printf "%s.%s.svc" $host .Release.Namespace) }}
{{- $hosts := concat $inCluster (list "localhost") .Values.gateway.tls.hosts }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (include "ghostlab.tlsSecret" .) }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ include "ghostlab.tlsSecret" . }}
  annotations:
    ghostlab-hosts: {{ join "," $hosts | quote }}
{{- if eq (dig "metadata" "annotations" "ghostlab-hosts" "" $kept) (join "," $hosts) }}
data: {{ toJson $kept.data }}
{{- else }}
{{- $authority := genCA (printf "%s authority" $name) 3650 }}
{{- $certificate := genSignedCert $host (list "127.0.0.1") $hosts 3650 $authority }}
data:
  ca.crt: {{ $authority.Cert | b64enc }}
  tls.crt: {{ $certificate.Cert | b64enc }}
  tls.key: {{ $certificate.Key | b64enc }}
{{- end }}
{{- end }}
