{{- $tls := .Values.gateway.tls }}
{{- $hasOwnAuthority := and $tls.enabled (not $tls.existingSecret) }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "ghostlab.name" . }}-doctor
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false
  imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
  securityContext: {{- include "ghostlab.podSecurity" . | nindent 4 }}
  containers:
    - name: doctor
      image: {{ include "ghostlab.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      # It starts a real sandbox through the gateway, NATS, the planner and the broker.
      command: [sh, -c, 'GHOSTLAB_TOKEN="${TOKENS%%,*}" exec ghostlab doctor']
      env:
        - name: GHOSTLAB_GATEWAY
          {{- if and $tls.enabled $tls.existingSecret }}
          value: https://{{ required "With gateway.tls.existingSecret, list its name in gateway.tls.hosts." (first $tls.hosts) }}:{{ .Values.gateway.service.port }}
          {{- else }}
          value: {{ ternary "https" "http" $tls.enabled }}://{{ include "ghostlab.name" . }}-gateway:{{ .Values.gateway.service.port }}
          {{- end }}
        - name: TOKENS
          valueFrom: {secretKeyRef: {name: {{ include "ghostlab.tokenSecret" . }}, key: tokens}}
        {{- if $hasOwnAuthority }}
        - {name: GHOSTLAB_CA_FILE, value: /etc/ghostlab/tls/ca.crt}
        {{- end }}
      securityContext: {{- include "ghostlab.containerSecurity" . | nindent 8 }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $hasOwnAuthority }}
        - {name: tls, mountPath: /etc/ghostlab/tls}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if $hasOwnAuthority }}
    - {name: tls, secret: {secretName: {{ include "ghostlab.tlsSecret" . }}, items: [{key: ca.crt, path: ca.crt}]}}
    {{- end }}
