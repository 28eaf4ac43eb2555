#!/usr/bin/env bash
# Compiles the lakeio command to the absolute path given. build.sh and the wheel's build hook share it.
set -euo pipefail

output=$1
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Position-independent code is what liblakeio.so is made of, so the two share their compiled packages.
CGO_ENABLED=1 go build -buildmode=pie -trimpath -buildvcs=false -ldflags "-s -w" -o "$output" \
  ./native/cmd/lakeio
