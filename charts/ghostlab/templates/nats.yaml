{{- define "ghostlab.natsConfig" -}}
server_name: $POD_NAME
port: 4222
http_port: 8222
# By default NATS goes on sending requests to a silent node or replica for minutes.
ping_interval: "3s"
ping_max: 3
jetstream {
  store_dir: /data
  {{- with .Values.nats.syncInterval }}
  sync_interval: {{ quote . }}
  {{- end }}
}
authorization {
  users: [
    {{- range keys .Values.services | sortAlpha }}
    {user: {{ quote . }}, password: $PASSWORD_{{ replace "-" "_" . }}}
    {{- end }}
  ]
}
{{- if gt (int .Values.nats.replicas) 1 }}
cluster {
  name: ghostlab
  port: 6222
  no_advertise: true
  authorization {user: route, password: $PASSWORD_route}
  routes: [{{ range until (int .Values.nats.replicas) }}$ROUTE_{{ . }}, {{ end }}]
}
{{- end }}
{{- end }}

{{- if not .Values.nats.externalUrls }}
{{- $name := printf "%s-nats" (include "ghostlab.name" .) }}
{{- $of := list . "nats" }}
{{- $clustered := gt (int .Values.nats.replicas) 1 }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
data:
  nats.conf: | {{- include "ghostlab.natsConfig" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  clusterIP: None
  # The nodes must find each other to become ready.
  publishNotReadyAddresses: true
  selector: {{- include "ghostlab.selector" $of | nindent 4 }}
  ports:
    - {name: clients, port: 4222}
    - {name: routes, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "ghostlab.selector" $of | nindent 4 }}
spec:
  serviceName: {{ $name }}
  replicas: {{ .Values.nats.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "ghostlab.selector" $of | nindent 6 }}
  template:
    metadata:
      labels: {{- include "ghostlab.selector" $of | nindent 8 }}
      annotations:
        checksum/config: {{ include "ghostlab.natsConfig" . | sha256sum }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      topologySpreadConstraints: {{- include "ghostlab.spread" $of | nindent 8 }}
      securityContext: {{- include "ghostlab.podSecurity" . | nindent 8 }}
      containers:
        - name: nats
          image: {{ .Values.nats.image | quote }}
          command: [nats-server, --config, /etc/nats/nats.conf]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- range concat (keys .Values.services | sortAlpha) (ternary (list "route") list $clustered) }}
            - name: PASSWORD_{{ replace "-" "_" . }}
              valueFrom: {secretKeyRef: {name: {{ include "ghostlab.natsSecret" $ }}, key: {{ . }}}}
            {{- end }}
            {{- if $clustered }}
            {{- range $index, $host := include "ghostlab.natsHosts" . | fromJsonArray }}
            - {name: ROUTE_{{ $index }}, value: '"nats://route:$(PASSWORD_route)@{{ $host }}:6222"'}
            {{- end }}
            {{- end }}
          ports:
            - {name: clients, containerPort: 4222}
            - {name: routes, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          readinessProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 3
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            initialDelaySeconds: 60
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 10
          resources: {{ toJson .Values.nats.resources }}
          securityContext: {{- include "ghostlab.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/nats}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.nats.storage.className }}
        storageClassName: {{ . }}
        {{- end }}
        resources: {requests: {storage: {{ .Values.nats.storage.size }}}}
---
{{ include "ghostlab.disruptionBudget" $of }}
{{- end }}
