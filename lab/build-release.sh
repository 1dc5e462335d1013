#!/bin/sh
# Usage: build-release.sh COMMIT FOLDER [BUILD FLAG]...
# Puts that commit's haldane and its deploy folder into FOLDER, unless they are there already.
set -eu
commit=${1:?} folder=${2:?}
shift 2
[ -x "$folder/haldane" ] && exit 0

# A shallow clone lacks it.
if ! git cat-file -e "$commit^{commit}" && ! git fetch --quiet origin "$commit"; then
	echo "Commit $commit cannot be built: it is not in this folder's Git history." \
		"Run \`git fetch --unshallow\`, or work in a full clone." >&2
	# The test is then skipped, which CI must not pass.
	[ -z "${CI:-}" ] || exit 1
	exit 0
fi

echo "Building commit $commit into $folder" >&2
mkdir -p "$folder"
source=$(mktemp -d "$folder/source.XXXXXX")
trap 'rm -rf "$source"' EXIT
git archive --output="$source/source.tar" "$commit"
tar -xf "$source/source.tar" -C "$source"
GOWORK=off go build -C "$source" -buildvcs=false "$@" -o haldane ./cmd/haldane
cp -R "$source/deploy" "$folder"
# The binary comes last, so that an interrupted build is never taken for a whole one.
mv "$source/haldane" "$folder/haldane"
