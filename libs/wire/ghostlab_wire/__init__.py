"""The messages of protos/. All of `v1` is generated from them."""

import os

# With fork support on, grpc breaks some of the subprocesses that we start. It reads these when it is imported.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
