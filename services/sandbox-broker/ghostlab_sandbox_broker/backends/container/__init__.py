"""Sandboxes that are containers of Docker or Podman, and targets whose command starts one."""
