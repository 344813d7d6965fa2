"""Authenticates, validates, submits work, streams events and moves artifacts."""

import ghostlab_wire  # noqa: F401  (it configures grpc, and must be imported first)
