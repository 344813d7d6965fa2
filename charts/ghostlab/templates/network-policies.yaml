{{- if .Values.networkPolicy.enabled }}
{{- $name := include "ghostlab.name" . }}
{{- $services := dict "podSelector" (dict "matchLabels" (include "ghostlab.serviceSelector" . | fromYaml)) }}
{{- $nats := dict "podSelector" (dict "matchLabels" (include "ghostlab.selector" (list . "nats") | fromYaml)) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-services
spec:
  podSelector: {{ toJson $services.podSelector }}
  policyTypes: [Ingress]
  ingress:
    - {ports: [{port: 50051}], from: {{ toJson .Values.networkPolicy.gatewayFrom }}}
    - {ports: [{port: 9100}], from: {{ toJson .Values.networkPolicy.metricsFrom }}}
    - {ports: [{port: 7000}], from: [{{ toJson $services }}]}
{{- if not .Values.nats.externalUrls }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-nats
spec:
  podSelector: {{ toJson $nats.podSelector }}
  policyTypes: [Ingress]
  ingress:
    - {ports: [{port: 4222}], from: [{{ toJson $services }}]}
    - {ports: [{port: 6222}], from: [{{ toJson $nats }}]}
{{- end }}
---
# The broker reaches a sandbox through the API server, so a sandbox needs no connection at all.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: {{ include "ghostlab.sandboxNamespace" . }}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
{{- if .Values.sandboxes.allowNetwork }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: public-addresses
  namespace: {{ include "ghostlab.sandboxNamespace" . }}
spec:
  podSelector:
    matchLabels: {ghostlab-network: enabled}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
{{- end }}
