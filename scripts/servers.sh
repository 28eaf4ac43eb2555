# shellcheck shell=bash
# Starts the servers of tests and benchmarks on loopback, and stops them when the script exits.

server_pids=()
server_data=
skipped=()

stop_servers() {
  local pid
  for pid in "${server_pids[@]}"; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
  done
  [[ -z $server_data ]] || rm -rf "$server_data"
}

# skip WHAT notes what cannot run on this machine. CI must run everything.
skip() {
  [[ ${CI:-} != true ]] || die "CI cannot skip $1"
  skipped+=("$1")
}

report_skipped() {
  local what
  for what in "${skipped[@]}"; do
    echo "Skipped $what"
  done
}

# find_server PROGRAM PACKAGE prints the program's path, after installing it if need be.
find_server() {
  command -v "$1" && return
  [[ -x $BUILD/servers/bin/$1 ]] || conda_install "$BUILD/servers" "$2" || return
  echo "$BUILD/servers/bin/$1"
}

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# answers_ok PORT PATH tells whether a loopback HTTP server answers with status 200.
answers_ok() (
  exec 3<>"/dev/tcp/127.0.0.1/$1" || exit
  printf 'GET %s HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n' "$2" >&3
  read -r -t 5 _ status _ <&3 && [[ $status == 200 ]]
) 2>/dev/null

# Exports LAKEIO_TEST_S3_*. If the caller has set them, the caller's server is used.
start_minio() {
  export AWS_EC2_METADATA_DISABLED=true
  [[ ${LAKEIO_TEST_S3_ENDPOINT:-} ]] && return
  need python3
  local minio port pid
  if ! minio=$(find_server minio "minio-server=$MINIO_VERSION"); then
    skip "everything on S3: put minio on the PATH, or install micromamba, mamba or conda"
    return
  fi

  port=$(free_port)
  export LAKEIO_TEST_S3_ENDPOINT=http://127.0.0.1:$port
  export LAKEIO_TEST_S3_ACCESS_KEY=lakeio-test
  export LAKEIO_TEST_S3_SECRET_KEY=secret-$RANDOM$RANDOM$RANDOM
  export LAKEIO_TEST_S3_BUCKET=lakeio-test

  step "Starting MinIO at $LAKEIO_TEST_S3_ENDPOINT"
  trap stop_servers EXIT
  mkdir -p "$BUILD"
  server_data=$(mktemp -d "$BUILD/server-data.XXXXXX")
  mkdir -p "$server_data/minio/$LAKEIO_TEST_S3_BUCKET"
  MINIO_ROOT_USER=$LAKEIO_TEST_S3_ACCESS_KEY MINIO_ROOT_PASSWORD=$LAKEIO_TEST_S3_SECRET_KEY \
    MINIO_UPDATE=off MINIO_BROWSER=off \
    "$minio" server --quiet --address "127.0.0.1:$port" --certs-dir "$server_data/certs" \
    "$server_data/minio" >"$server_data/minio.log" 2>&1 &
  pid=$!
  server_pids+=("$pid")

  local deadline=$((SECONDS + 60))
  until answers_ok "$port" /minio/health/cluster; do
    if ((SECONDS > deadline)) || ! kill -0 "$pid" 2>/dev/null; then
      cat "$server_data/minio.log" >&2
      die "MinIO did not start"
    fi
    sleep 0.2
  done
}
