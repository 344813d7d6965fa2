{{- $broker := printf "%s-sandbox-broker" (include "ghostlab.name" .) }}
{{- $namespace := include "ghostlab.sandboxNamespace" . }}
{{- if eq $namespace .Release.Namespace }}
{{- fail "sandboxes.namespace must not be the release's own: the broker could then read the lab's secrets." }}
{{- end }}
{{- if .Values.sandboxes.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  labels:
    pod-security.kubernetes.io/enforce: restricted
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $broker }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $broker }}
  namespace: {{ $namespace }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $broker }}
  namespace: {{ $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $broker }}}
subjects:
  - {kind: ServiceAccount, name: {{ $broker }}, namespace: {{ .Release.Namespace }}}
