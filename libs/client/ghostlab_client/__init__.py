"""The gateway's gRPC client."""

import ghostlab_wire  # noqa: F401  (it configures grpc, and must be imported first)
