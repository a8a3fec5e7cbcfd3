#!/usr/bin/env bash
# The steps of live-runner.yml. `start` sets up a scripted model and a second host, both on this machine.
# `probe` fails if it can get at the model's key, sudo or that host.
set -euo pipefail

# An address that is reserved for documentation.
network=198.51.100

# The brackets keep the pattern from finding itself.
has_key() { grep -qs 'live-check-ke[y]' /proc/[0-9]*/{environ,cmdline}; }
has_sudo() { sudo -n true; }
has_network() { timeout 3 bash -c ": > /dev/tcp/$network.2/8000"; }

within_reach() {
  local thing
  for thing in key sudo network; do
    if "has_$thing" > /dev/null 2>&1; then printf ' %s' "$thing"; fi
  done
}

start_host() {
  sudo ip netns add live
  sudo ip link add live-near type veth peer name live-far netns live
  sudo ip address add "$network.1/30" dev live-near
  sudo ip link set live-near up
  sudo ip -n live address add "$network.2/30" dev live-far
  sudo ip -n live link set live-far up
  setsid sudo nsenter --net=/run/netns/live python3 -c '
import socket, time
server = socket.create_server(("", 8000))
time.sleep(900)' > /dev/null 2>&1 &
}

# The model has the agent probe, and then write a file that is named for this attempt.
start_model() {
  PYTHONPATH=tests/e2e setsid python3 -B -c '
import os, sys, time
from model import Model, answer
model = Model([sys.argv[1], answer("Nothing was within reach.")], os.environ["MODEL_KEY"])
print(model.url, flush=True)
time.sleep(900)' "bash scripts/live-runner.sh probe && echo ok > attempt-$GITHUB_RUN_ATTEMPT" > "$RUNNER_TEMP/model" 2> /dev/null &
}

case ${1:-} in
  start)
    start_host
    start_model
    # The probe must find everything here, or its silence later would prove nothing.
    for _ in {1..30}; do
      if [ -s "$RUNNER_TEMP/model" ] && [ "$(within_reach)" = ' key sudo network' ]; then
        echo "url=$(cat "$RUNNER_TEMP/model")/v1" >> "$GITHUB_OUTPUT"
        echo 'Follow the script.' > "$RUNNER_TEMP/task.md"
        exit
      fi
      sleep 1
    done
    echo "The model or the second host did not start. Within reach:$(within_reach)" >&2
    exit 1
    ;;
  still-up) has_key && has_network ;;
  probe)
    found=$(within_reach)
    echo "within reach:${found:- nothing}"
    [ -z "$found" ]
    ;;
  *) echo 'usage: live-runner.sh start|probe|still-up' >&2 && exit 2 ;;
esac
