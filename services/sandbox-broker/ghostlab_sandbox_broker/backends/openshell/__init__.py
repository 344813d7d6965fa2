"""Sandboxes on an NVIDIA OpenShell gateway, through its gRPC API."""
