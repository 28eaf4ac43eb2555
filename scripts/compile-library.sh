#!/usr/bin/env bash
# Compiles liblakeio.so to the absolute path given. build.sh and the wheel's build hook share it.
set -euo pipefail

output=$1
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Go relinks only when its own inputs change, and the version script is not one of them.
[[ $output -nt capi/exports.map ]] || rm -f "$output"
CGO_ENABLED=1 go build -buildmode=c-shared -trimpath -buildvcs=false -o "$output" \
  -ldflags "-s -w -extldflags '\"-Wl,--version-script=$PWD/capi/exports.map\"'" ./capi
