#!/usr/bin/env bash
# The seconds that the isolation of an agent adds to a job. As root: unshare -n bash benches/isolation.sh BINARY
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
shared=$(mktemp -d)
trap 'rm -rf "$shared"' EXIT
cp -R "$project/action" "$shared"
ip link set lo up

cat > "$shared/measure.sh" << 'END'
export GITHUB_WORKSPACE=~/work RUNNER_TEMP=~/temp GITHUB_OUTPUT=~/output PGATE_BINARY=/var/lib/patchgate PGATE_COMMAND=execute
export PGATE_AGENT_KEY=a-dummy-key PGATE_AGENT_URL=http://127.0.0.1:9 PGATE_SETUP=true PGATE_RUN='echo fix >> 0/0'
action=$PWD/action
mkdir ~/work ~/temp
cd ~/work
git init -q

milliseconds() {
  local start=${EPOCHREALTIME/./}
  : > ~/output
  PGATE_FOLDER=$(mktemp -d ~/temp/XXXXXX)
  export PGATE_FOLDER
  PGATE_ISOLATION=$1 bash "$action/run.sh" > ~/log 2>&1 || cat ~/log >&2
  [ "$1" = off ] || PGATE_ISOLATED=$(sed -n s/^isolated=//p ~/output) bash "$action/agent/end.sh"
  echo $(((${EPOCHREALTIME/./} - start) / 1000))
  test -s "$PGATE_FOLDER/fix.patch"
  git checkout -q .
}

printf '| Files | Off, ms | On, ms | Added, ms |\n|--:|--:|--:|--:|\n'
for files in 1000 10000; do
  for ((n = 0; n < files; n++)); do
    [ -d $((n / 100)) ] || mkdir $((n / 100))
    printf '%1024d' $n > $((n / 100))/$n
  done
  git add -A
  git -c user.name=bench -c user.email=bench@example.invalid -c gc.auto=0 commit -qm files
  git repack -adq
  rm -f ~/on ~/off
  for _ in 1 2 3; do for side in off on; do milliseconds $side >> ~/$side; done; done
  off=$(sort -n ~/off | sed -n 2p) on=$(sort -n ~/on | sed -n 2p)
  echo "| $files | $off | $on | $((on - off)) |"
  [ $((on - off)) -lt 15000 ] || { echo 'That is over the bound of 15 seconds.' >&2 && exit 1; }
done
END
bash "$project/tests/e2e/machine.sh" "$shared" "$(realpath "$1")" '. ./measure.sh'
