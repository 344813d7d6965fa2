"""The bus on NATS JetStream. It uses nothing newer than nats-server 2.9."""
