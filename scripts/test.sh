# shellcheck shell=bash
# Runs the tests. Arguments after the name of a suite go to its runner.

test_go() {
  need go cc
  start_minio
  start_postgres
  prepare_hdfs
  step "Go tests"
  (($#)) || set -- ./...
  # With the race detector, the model test can outlast the ten minutes that Go gives a package.
  go test -race "-timeout=$((25 * ${LAKEIO_TEST_SEEDS:-1}))m" "$@"
}

test_seaweedfs() {
  need go cc python3
  with_seaweedfs go test -race ./native/internal/store -skip 'HDFS|/hdfs|/local' "$@"
}

test_kerberos() {
  need go cc
  local PATH=$PATH:/usr/sbin
  if ! have krb5kdc || ! have kadmin.local || ! have kinit; then
    skip "Kerberos: apt install krb5-kdc krb5-admin-server krb5-user"
    return
  fi
  prepare_hdfs
  step "HDFS with Kerberos"
  LAKEIO_TEST_KERBEROS=true go test -race ./native/internal/store -run Kerberos "$@"
}

test_fuzz() {
  local file target
  while IFS=: read -r file target; do
    step "Fuzzing ${target#func } in $(dirname "$file")"
    go test "./$(dirname "$file")" -run '^$' -fuzz "^${target#func }\$" \
      -fuzztime "${LAKEIO_FUZZ_TIME:-30s}" </dev/null
  done < <(grep -rEo --include='*_test.go' '^func Fuzz\w+' native capi)
}

# compile_c PROGRAM SOURCE... links against dist/, as a user's program would.
compile_c() {
  cc -std=c99 -Wall -Wextra -Werror -pedantic -g -I "$DIST" -o "$@" \
    -L "$DIST" -llakeio -Wl,-rpath,"$DIST" -pthread
}

check_exports() {
  local declared exported
  declared=$(cc -E -P include/lakeio.h | grep -oE '\blakeio_\w+\(' | tr -d '(' | sort)
  exported=$(nm --dynamic --defined-only "$DIST/liblakeio.so" | awk '{print $3}' | sort)
  diff <(echo "$declared") <(echo "$exported") ||
    die "the library's exports (>) differ from the functions of lakeio.h (<)"
  (($(wc -l <<<"$declared") <= 40)) || die "lakeio.h declares more than 40 functions"
  echo "ok   the exports are the $(wc -l <<<"$declared") functions of lakeio.h"
}

test_c() {
  need cc nm
  build_native
  step "C tests"
  local work=$BUILD/ctest
  rm -rf "$work"
  mkdir -p "$work"
  check_exports

  compile_c "$work/upsert" examples/c/upsert.c
  "$work/upsert" "$work/example" | sort | diff examples/c/upsert.expected - ||
    die "examples/c/upsert.c did not print examples/c/upsert.expected"
  echo "ok   examples/c/upsert.c"

  compile_c "$work/ctest" capi/ctest/*.c
  "$work/ctest" "$work" "$@"
}

test_python() {
  need git
  build_native
  install_python_tools
  start_minio
  start_postgres
  prepare_hdfs
  step "Python tests"
  "$VENV/python" -m pytest "$@"
}

test_java() {
  install_flink "$FLINK_VERSION" "$BUILD/flink"
  install_spark "$SPARK_VERSION" "$BUILD/spark"
  verify_modules "Flink $FLINK_VERSION and Spark $SPARK_VERSION" "$@"
}

test_flink() {
  install_flink "$FLINK_VERSION" "$BUILD/flink"
  verify_modules "Flink $FLINK_VERSION" --projects core,flink "$@"
}

test_spark() {
  install_spark "$SPARK_VERSION" "$BUILD/spark"
  verify_modules "Spark $SPARK_VERSION" --projects core,spark "$@"
}

test_old_spark() {
  install_spark "$OLD_SPARK_VERSION" "$BUILD/old-spark"
  verify_modules "Spark $OLD_SPARK_VERSION" --projects core,spark -Pspark3 "$@"
}

# verify_modules ENGINES MAVEN_ARGUMENT...
verify_modules() {
  build_native
  start_minio
  start_postgres
  step "Java tests on $1"
  # The connectors' tests mostly wait for checkpoints and processes, so they run side by side.
  maven --threads 2 verify "${@:2}"
}

test_interop() {
  install_python_tools
  install_flink "$FLINK_VERSION" "$BUILD/flink"
  install_spark "$SPARK_VERSION" "$BUILD/spark"
  build_jars
  step "One table in Flink, Spark and Python"
  "$VENV/python" -m pytest interop "$@"
}

test_old_flink() {
  install_flink "$OLD_FLINK_VERSION" "$BUILD/old-flink"
  # The product's classes stay as they were built, which is how users of the old Flink get them.
  verify_modules "Flink $OLD_FLINK_VERSION" --projects core,flink \
    "-Dflink.version=$OLD_FLINK_VERSION" -Dmaven.main.skip
}

run_tests() {
  local suite suites
  case ${1:-} in
    "") suites=(go c python java interop) ;;
    all)
      suites=(go seaweedfs kerberos c python java interop old_flink old_spark fuzz)
      export LAKEIO_TEST_SEEDS=${LAKEIO_TEST_SEEDS:-20}
      ;;
    go | seaweedfs | kerberos | c | python | java | flink | spark | interop | old_spark | fuzz) suites=("$1") ;;
    *) die "no test suite is named '$1'; choose go, seaweedfs, kerberos, c, python, java, flink, spark, interop, fuzz or all" ;;
  esac
  shift || true
  ((${#suites[@]} == 1)) || need go cc nm git java javac mvn python3
  for suite in "${suites[@]}"; do
    "test_$suite" "$@"
  done
  step "Passed: ${suites[*]}"
  report_skipped
}
