#!/bin/sh
# build-image.sh FOLDER NAME CONTAINERFILE CONTEXT
# Builds FOLDER/NAME.tar, tagged localhost/NAME:test, on FOLDER/sandbox.tar and from the wheels in FOLDER/wheels.
set -eu
# buildah's mounts end with this namespace.
[ -n "${OWN_MOUNTS:-}" ] || OWN_MOUNTS=1 exec unshare --mount "$0" "$@"
folder=$(realpath "$1") name=$2
store=$(mktemp -d)
mount -t tmpfs tmpfs "$store"
trap 'umount --lazy "$store" && rmdir "$store"' EXIT
buildah="buildah --root $store/root --runroot $store/run --storage-driver overlay"
$buildah pull --quiet "docker-archive:$folder/sandbox.tar" >/dev/null
$buildah build --quiet --isolation chroot --pull-never --volume "$folder/wheels:/wheels:ro" \
  --build-arg BASE=localhost/sandbox:test --build-arg PIP_NO_INDEX=1 --build-arg PIP_FIND_LINKS=/wheels \
  --file "$3" --tag "localhost/$name:test" "$4" >"$folder/$name.log" 2>&1 || { tail "$folder/$name.log" >&2; exit 1; }
rm -f "$folder/$name.tar"
$buildah push --quiet "localhost/$name:test" "docker-archive:$folder/$name.tar:localhost/$name:test"
