#!/usr/bin/env bash
# Runs the simulator on the seeds from $1 to $2, a range at a time, and lists every seed that fails.
# A range that has ended leaves its log, and is not run again until the code changes.
set -euo pipefail
cd "$(dirname "$0")"

first=$1 last=$2 size=2000
mkdir -p ../../bin/soak
soak=$(cd ../../bin/soak && pwd)
go test -vet=off -c -o "$soak/sim.test" .
logs=$soak/$(go tool buildid "$soak/sim.test" | cksum | cut -d ' ' -f 1)
mkdir -p "$logs"
mv "$soak/sim.test" "$logs"

failed=()
for ((from = first; from <= last; from += size)); do
  to=$((from + size - 1 < last ? from + size - 1 : last))
  log=$logs/$from-$to.log
  if [[ ! -e $log ]]; then
    status=0
    "$logs/sim.test" -from "$from" -seeds $((to - from + 1)) >"$log.part" 2>&1 || status=$?
    if ((status > 128)); then # it was killed, which says nothing of the seeds
      exit "$status"
    fi
    mv "$log.part" "$log"
  fi
  if [[ $(tail -n 1 "$log") == PASS ]]; then
    echo "Seeds $from to $to pass"
  else
    echo "Seeds $from to $to FAIL: see $log"
    failed+=("$log")
  fi
done

if ((${#failed[@]} > 0)); then
  echo 'Replay a seed with go test ./test/sim -v, and the flags that begin its line:'
  grep -hE '^ +(-run |[a-z_]+_test\.go:[0-9]+: .)|^panic:' "${failed[@]}"
  exit 1
fi
