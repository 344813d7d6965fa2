#!/bin/sh
# Generates the Python code of protos/ into the folder given.
set -eu
out=$1
protoc=".venv/bin/python -m grpc_tools.protoc -I protos"
from=protos/ghostlab_wire/v1
$protoc --python_out="$out" $from/*.proto
# The other services are reached through queues, and with the classes of generate_classes.py.
$protoc --plugin=protoc-gen-mypy_grpc=.venv/bin/protoc-gen-mypy_grpc --grpc_python_out="$out" --mypy_grpc_out="quiet:$out" \
  $from/gateway.proto $from/sandbox.proto
$protoc --plugin=protoc-gen-mypy=.venv/bin/protoc-gen-mypy --mypy_out="quiet:$out" \
  $from/common.proto $from/events.proto $from/gateway.proto $from/options.proto $from/sandbox.proto \
  $from/submissions.proto $from/work.proto
touch "$out/ghostlab_wire/v1/__init__.py"
.venv/bin/python make/generate_classes.py "$out/ghostlab_wire/v1"
