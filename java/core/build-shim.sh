#!/usr/bin/env bash
# Compiles the JNI shim, and puts it with the library and the library's hash among the classes.
# Maven runs it as: build-shim.sh JAVA_HOME LIBRARY TARGET_FOLDER
set -euo pipefail

java_home=$1 library=$2 target=$3
here=$(dirname "$0")

fail() {
  echo "lakeio: $*" >&2
  exit 1
}

[[ $(uname -s) == Linux ]] || fail "the Java library builds only on Linux"
[[ -f $library ]] || fail "$library is missing: run ./build.sh native, or set -Dlakeio.library"
[[ -f $java_home/include/jni.h ]] || fail "$java_home has no include/jni.h: install a whole JDK"

out=$target/classes/io/lakeio/native/linux-$(uname -m)
mkdir -p "$out"
"${CC:-cc}" -std=c11 -O2 -Wall -Wextra -Werror -Wno-unused-parameter -shared -fPIC \
  -fvisibility=hidden -I"$here/../../include" -I"$target/include" \
  -I"$java_home/include" -I"$java_home/include/linux" \
  -o "$out/liblakeio-jni.so" "$here/src/main/c/shim.c" -ldl
cp "$library" "$out/liblakeio.so"
sha256sum <"$library" | cut -d' ' -f1 >"$out/liblakeio.sha256"
