apiVersion: v1
kind: Service
metadata:
  name: {{ include "ghostlab.name" . }}-gateway
  annotations: {{ toJson .Values.gateway.service.annotations }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector: {{- include "ghostlab.selector" (list . "gateway") | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.gateway.service.port }}, targetPort: grpc}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "ghostlab.name" . }}-metrics
  labels: {{- include "ghostlab.serviceSelector" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "ghostlab.serviceSelector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9100}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "ghostlab.name" . }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels: {{- include "ghostlab.serviceSelector" . | nindent 6 }}
  endpoints:
    - {port: metrics, interval: 15s}
{{- end }}
