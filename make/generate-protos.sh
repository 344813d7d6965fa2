#!/bin/sh
# Generates the Python code of protos/ into the folder given.
set -eu
out=$1
.venv/bin/python -m grpc_tools.protoc -I protos \
  --plugin=protoc-gen-mypy=.venv/bin/protoc-gen-mypy --plugin=protoc-gen-mypy_grpc=.venv/bin/protoc-gen-mypy_grpc \
  --python_out="$out" --grpc_python_out="$out" --mypy_out="quiet:$out" --mypy_grpc_out="quiet:$out" \
  protos/ghostlab_wire/v1/*.proto
touch "$out/ghostlab_wire/v1/__init__.py"
for proto in $(grep -L '^service ' protos/ghostlab_wire/v1/*.proto); do
  rm "$out/ghostlab_wire/v1/$(basename "$proto" .proto)"_pb2_grpc.py*
done
