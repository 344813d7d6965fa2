{{- range $service := keys .Values.services | sortAlpha }}
{{- $of := list $ $service }}
{{- $settings := include "ghostlab.settingsOf" $of | fromJson }}
{{- $isBroker := eq $service "sandbox-broker" }}
{{- $hasTls := and (eq $service "gateway") $.Values.gateway.tls.enabled }}
{{- $isScaled := and $.Values.keda.enabled (not $isBroker) (ne $service "gateway") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "ghostlab.name" $ }}-{{ $service }}
  labels: {{- include "ghostlab.selector" $of | nindent 4 }}
spec:
  {{- if not $isScaled }}
  replicas: {{ $settings.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "ghostlab.selector" $of | nindent 6 }}
  template:
    metadata:
      labels: {{- include "ghostlab.selector" $of | nindent 8 }}
        ghostlab-tier: service
      annotations: {{ toJson $settings.podAnnotations }}
    spec:
      {{- if $isBroker }}
      serviceAccountName: {{ include "ghostlab.name" $ }}-sandbox-broker
      {{- end }}
      automountServiceAccountToken: {{ $isBroker }}
      # For a release named ghostlab, the links would read as GHOSTLAB_* settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds 15 }}
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $settings.nodeSelector }}
      tolerations: {{ toJson $settings.tolerations }}
      topologySpreadConstraints: {{- include "ghostlab.spread" $of | nindent 8 }}
      securityContext: {{- include "ghostlab.podSecurity" $ | nindent 8 }}
      containers:
        - name: {{ $service }}
          image: {{ include "ghostlab.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [ghostlab, serve, {{ $service }}]
          {{- include "ghostlab.environment" $of | nindent 10 }}
          ports:
            - {name: metrics, containerPort: 9100}
            {{- if eq $service "gateway" }}
            - {name: grpc, containerPort: 50051}
            {{- else if $isBroker }}
            - {name: streams, containerPort: 7000}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          resources: {{ toJson $settings.resources }}
          securityContext: {{- include "ghostlab.containerSecurity" $ | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $hasTls }}
            - {name: tls, mountPath: /etc/ghostlab/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $hasTls }}
        - {name: tls, secret: {secretName: {{ include "ghostlab.tlsSecret" $ }}}}
        {{- end }}
---
{{ include "ghostlab.disruptionBudget" $of }}
{{- if $isScaled }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "ghostlab.name" $ }}-{{ $service }}
spec:
  scaleTargetRef: {name: {{ include "ghostlab.name" $ }}-{{ $service }}}
  minReplicaCount: {{ $settings.replicas }}
  maxReplicaCount: {{ max $settings.replicas $.Values.keda.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required "keda.enabled needs keda.prometheusUrl." $.Values.keda.prometheusUrl | quote }}
        query: sum(max by (queue) (ghostlab_queue_waiting{namespace="{{ $.Release.Namespace }}", queue=~"{{ $service }}[.].+"}))
        threshold: {{ $.Values.keda.waitingPerReplica | quote }}
{{- end }}
{{- end }}
