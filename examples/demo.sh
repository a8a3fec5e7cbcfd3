#!/bin/sh
# One fix is published to a scratch remote, and one workflow edit is refused. No token, no network.
set -eu

if [ -z "${PATCHGATE:-}" ]; then
  cd "$(dirname "$0")/.."
  cargo build --locked
  PATCHGATE=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/debug/patchgate
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export HOME="$scratch" GIT_CONFIG_NOSYSTEM=1
unset PATCHGATE_TOKEN PATCHGATE_SIGNING_KEY XDG_CONFIG_HOME GITHUB_ACTIONS GITHUB_OUTPUT GITHUB_STEP_SUMMARY

step() { printf '\n=== %s\n\n' "$1"; }
publish() { "$PATCHGATE" publish ../artifact --remote ../remote.git --branch feature --base "$(git rev-parse HEAD)"; }

git init -q -b main checkout
cd checkout
mkdir -p src .github/workflows
echo 'print("helo")' > src/hello.py
echo 'run: make test' > .github/workflows/ci.yml
git add -A
git -c user.name=Demo -c user.email=demo@example.invalid commit -qm 'Start'
git checkout -qb feature
git clone -q --bare . ../remote.git
git -C ../remote.git symbolic-ref HEAD refs/heads/main

step '1. The untrusted side runs a fix and its test, and writes a patch.'
"$PATCHGATE" execute --out ../artifact --gate 'grep hello src/hello.py' --message 'fix: spell hello' \
  -- sh -c 'echo "print(\"hello\")" > src/hello.py' | tail -n 1

step '2. The trusted side judges the patch by itself, and pushes.'
publish

step '3. The next fix turns the tests off, and claims that all is well.'
git fetch -q ../remote.git feature
git reset -q --hard FETCH_HEAD
"$PATCHGATE" execute --out ../artifact --gate true -- sh -c 'echo "run: exit 0" > .github/workflows/ci.yml' | tail -n 1

step '4. The trusted side refuses it.'
status=0
publish || status=$?
[ "$status" = 1 ]

step 'The remote has the first fix, and only that.'
git -C ../remote.git --no-pager log --format='%h %s' feature
