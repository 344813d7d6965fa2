"""Queues, logs, request/reply and artifacts, on NATS JetStream or in one process."""
