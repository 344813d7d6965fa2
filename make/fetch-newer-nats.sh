#!/bin/sh
# On Debian 12, whose NATS cannot be clustered safely, puts Debian 13's nats-server into FOLDER. Installs nothing.
set -eu
folder=$1
grep -qsx VERSION_CODENAME=bookworm /etc/os-release && [ ! -x "$folder/nats-server" ] || exit 0
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' 'Component: main' | head -n 1)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/lists/partial" "$folder"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$scratch/sources.list"
set -- -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$scratch/lists" \
  -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)"
echo "Fetching Debian 13's nats-server"
(cd "$scratch" && apt-get "$@" update && apt-get "$@" download nats-server/trixie && dpkg-deb -x nats-server_*.deb files)
mv "$scratch/files/usr/sbin/nats-server" "$folder/"
