# No image is published: build deploy/Containerfile, and push it where the cluster can pull it.
image:
  repository: ghostlab-platform
  tag: "" # The chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# For every service. Any of these keys can be set again for one of them under `services`.
defaults:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  # More variables, such as GHOSTLAB_SLOTS or OTEL_EXPORTER_OTLP_HEADERS.
  env: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

services:
  gateway: {}
  discovery: {}
  planner: {}
  conversation: {}
  sandbox-broker: {}
  scorer: {}
  judge: {}
  reporting: {}

# After SIGTERM, how long a replica may finish its work before it hands the rest back.
drainSeconds: 20
retentionDays: 7
# The origins of remote targets and of users' own model endpoints, such as https://*.example.com.
# Users who bring a vendor's key need its origin here too, such as https://api.openai.com.
allowedUrls: []
limits:
  requestSize: 32MiB
  artifactSize: 1GiB
  # The gateway, the planner and reporting each need 8 kB of memory for a short case, and more for a long one.
  cases: 20000

gateway:
  service:
    type: ClusterIP
    port: 50051
    annotations: {}
  tls:
    enabled: true
    # A kubernetes.io/tls Secret. Without one, the chart makes an authority and a certificate, and keeps them.
    existingSecret: ""
    # More names for the certificate that the chart makes.
    hosts: []

# Each names a Secret of yours.
secrets:
  # `tokens`, and optionally `read-tokens`, each separated by commas. Without it, the chart makes one of each.
  tokens: ""
  # OPENAI_API_KEY, OPENAI_BASE_URL, ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL. For users who bring no key of their own.
  models: ""
  # GHOSTLAB_WEBHOOK_URLS, GHOSTLAB_WEBHOOK_SECRET, GHOSTLAB_WEBHOOK_TYPES.
  webhooks: ""
  # `url`: a PostgreSQL URL, for the history of all runs.
  database: ""

sandboxes:
  # By default RELEASE-sandboxes. Give it to nothing else: the broker may run anything there.
  namespace: ""
  createNamespace: true
  # What `image: base` stands for. deploy/sandbox.Containerfile adds Node.js, git and Chromium.
  image: python:3.13-slim
  runtimeClass: ""
  pullSecret: ""
  # For each broker replica.
  capacity: 100
  cpu: "1"
  memory: 1Gi
  # Whether a spec may say `network: enabled`. Such sandboxes reach public addresses only.
  allowNetwork: false

nats:
  # 1 or 3. It cannot change after installation.
  replicas: 3
  # Versions before 2.10.23 can lose whole streams in a crash.
  image: nats:2.12-alpine
  # NATS acknowledges a write before it is on disk unless this is `always`. Empty for the server's default.
  syncInterval: always
  storage:
    size: 20Gi
    className: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  # With URLs here, no NATS is installed, and `replicas` is the number of copies of each stream.
  externalUrls: []
  # A password under each service's name, which is also its user name. Required with externalUrls.
  # For the chart's own NATS, each must be letters only, and three nodes need one more under `route`.
  existingSecret: ""

networkPolicy:
  enabled: true
  # NetworkPolicy peers. Empty lets in every source.
  gatewayFrom: []
  metricsFrom: []

otlpEndpoint: ""

serviceMonitor:
  enabled: false
  labels: {}

# Scales each service that has queues on its lag, which KEDA reads from Prometheus.
keda:
  enabled: false
  prometheusUrl: ""
  maxReplicas: 10
  waitingPerReplica: 20
