#!/bin/sh
# Usage: demo.sh BFPROXY REDIS_SERVER PORT
# Runs a throwaway Redis with the proxy in front, until Ctrl-C.
set -eu
bfproxy=$1 redis_server=$2 port=$3

dir=$(mktemp -d)
redis='' proxy=''
clean_up() {
	for pid in $proxy $redis; do
		kill "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	rm -rf "$dir"
}
trap clean_up EXIT
trap 'exit 0' INT TERM HUP

# await PID LOG TEXT succeeds once the process has logged TEXT, and fails if it ends first.
await() {
	until grep -qis "$3" "$2"; do
		kill -0 "$1" 2>/dev/null || return 1
		sleep 0.05
	done
}
fail() { cat "$1" >&2; exit 1; }

# Redis listens only on a socket in our private directory, so it needs no port.
"$redis_server" --port 0 --unixsocket "$dir/redis.sock" --dir "$dir" --save '' >"$dir/redis.log" 2>&1 &
redis=$!
await "$redis" "$dir/redis.log" 'ready to accept connections' || fail "$dir/redis.log"

start_proxy() {
	"$bfproxy" --listen "127.0.0.1:$1" --backend "$dir/redis.sock" --log-format text --log-level info 2>"$dir/proxy.log" &
	proxy=$!
	await "$proxy" "$dir/proxy.log" 'msg=listening'
}
start_proxy "$port" || start_proxy 0 || fail "$dir/proxy.log"
port=$(sed -n 's/.*msg=listening.*://p' "$dir/proxy.log")

cat <<TEXT
bfproxy is on 127.0.0.1:$port, in front of a throwaway Redis. In another terminal:

  redis-cli -p $port BF.ADD seen alice       # 1: new
  redis-cli -p $port BF.EXISTS seen alice    # 1: probably there
  redis-cli -p $port BF.EXISTS seen bob      # 0: certainly not
  redis-cli -p $port BF.INFO seen

Ctrl-C stops both and deletes the data.
TEXT
wait "$proxy" || fail "$dir/proxy.log"
