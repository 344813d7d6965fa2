#!/bin/sh
# The protos pass buf's lint, break nothing in the released API, and match the committed Python code.
set -eu
buf=.tools/node/node_modules/.bin/buf
$buf lint protos
$buf breaking protos --against tests/released/protos.binpb
fresh=$(mktemp -d)
trap 'rm -r "$fresh"' EXIT
make/generate-protos.sh "$fresh"
diff -r -x __pycache__ "$fresh/ghostlab_wire/v1" libs/wire/ghostlab_wire/v1 || {
  echo "The generated code is out of date: run make protos." >&2
  exit 1
}
