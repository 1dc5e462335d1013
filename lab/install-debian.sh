#!/bin/sh
# Usage: install-debian.sh FOLDER PACKAGE...
# Unpacks Debian's packages into FOLDER, unless it is there already. That needs no root, and starts no service.
set -eu
folder="${1:?}"
shift
[ -d "$folder" ] && exit 0

if ! command -v apt-get >/dev/null; then
	echo "These programs come from Debian's packages, and apt-get is not on PATH. Run this on Debian or Ubuntu." >&2
	exit 1
fi
echo "Unpacking $* into $folder" >&2
# Whatever is there is left from an interrupted run.
draft="$folder.partial"
rm -rf "$draft"
mkdir -p "$draft/lists/partial" "$draft/files"
cd "$draft"
# With lists of its own, apt leaves the machine's alone.
apt() { apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)" "$@"; }
apt update
apt download "$@"
for package in *.deb; do dpkg-deb --extract "$package" files; done
mv files "$folder"
rm -rf "$draft"
