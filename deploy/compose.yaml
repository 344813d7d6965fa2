# A lab on one machine, with its dashboards. Every port is published on loopback only.
#   export GHOSTLAB_TOKEN=$(openssl rand -hex 24) NATS_SECRET=$(openssl rand -hex 24)
#   export GHOSTLAB_ALLOWED_URLS=https://api.openai.com    # remote targets, and the endpoints of users' model keys
#   docker compose -f deploy/compose.yaml up --build
name: ghostlab

x-environment: &environment
  GHOSTLAB_SHARED: "true"
  GHOSTLAB_ALLOWED_URLS: ${GHOSTLAB_ALLOWED_URLS:-}
  GHOSTLAB_NATS_URL: nats://nats:4222
  GHOSTLAB_NATS_USER: ghostlab
  GHOSTLAB_NATS_PASSWORD: ${NATS_SECRET:?choose a password for NATS}
  GHOSTLAB_METRICS_ADDRESS: ":9100"
  OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318

x-service: &service
  image: ghostlab-platform:compose
  pull_policy: never
  environment: *environment
  depends_on: [nats]
  restart: unless-stopped
  stop_grace_period: 35s

services:
  nats:
    image: nats:2.12-alpine
    command: [--jetstream, --store_dir, /data, --user, ghostlab, --pass, "${NATS_SECRET}"]
    volumes: [nats:/data]
    restart: unless-stopped

  gateway:
    <<: *service
    build:
      context: ..
      dockerfile: deploy/Containerfile
      args: {PACKAGES: bubblewrap git nodejs}
    pull_policy: build
    command: [serve, gateway]
    environment:
      <<: *environment
      GHOSTLAB_GATEWAY_LISTEN: 0.0.0.0:50051
      GHOSTLAB_TOKENS: ${GHOSTLAB_TOKEN:?choose a token for the gateway}
    ports: ["127.0.0.1:50051:50051"]

  sandbox-broker:
    <<: *service
    command: [serve, sandbox-broker]
    environment:
      <<: *environment
      GHOSTLAB_SANDBOX_BACKEND: bubblewrap
      GHOSTLAB_SANDBOX_HOST: sandbox-broker
    # bubblewrap makes user namespaces and mounts /proc, which the engine's defaults forbid.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  discovery: {<<: *service, command: [serve, discovery]}
  planner: {<<: *service, command: [serve, planner]}
  conversation: {<<: *service, command: [serve, conversation]}
  scorer: {<<: *service, command: [serve, scorer]}
  judge: {<<: *service, command: [serve, judge]}
  reporting: {<<: *service, command: [serve, reporting]}

  collector:
    image: otel/opentelemetry-collector:0.135.0
    volumes: [./otel/collector.yaml:/etc/otelcol/config.yaml:ro]

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    ports: ["127.0.0.1:16686:16686"]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes: [./prometheus:/etc/prometheus:ro]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.1
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  nats:
