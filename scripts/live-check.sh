#!/usr/bin/env bash
# Tries what patchgate assumes of a server, on scratch branches of a real repository. CONTRIBUTING.md has the whole.
set -euo pipefail
shopt -s inherit_errexit

binary=$(realpath "${1:?usage: live-check.sh BINARY}")
# shellcheck source=scripts/forge.sh
source "$(dirname "$0")/forge.sh"

scratch=patchgate-live/${GITHUB_RUN_ID:-local}-$RANDOM
base_branch=$scratch/base head_branch=$scratch/head
record=refs/patchgate/${scratch//\//%2F}%2Fstanding
for_issue=(--branch "$scratch/issue" --profile held --task ../task.md)
release_run=${GITHUB_RUN_ID:-}
summary=${GITHUB_STEP_SUMMARY:-/dev/null}
# patchgate must not take this run for its own, nor report a refusal that we provoke as the run's error.
unset GITHUB_ACTIONS GITHUB_EVENT_NAME GITHUB_EVENT_PATH GITHUB_OUTPUT GITHUB_RUN_ID GITHUB_STEP_SUMMARY
work=$(mktemp -d)
failures=0

is_gitea() { [[ $GITHUB_API_URL = */api/v1 ]]; }

result() {
  printf '%-5s %s\n' "$1" "$2"
  echo "- **$1** $2" >> "$summary"
}

# check ASSUMPTION COMMAND...: one that fails shows its log, and does not stop the others.
check() {
  local status
  # As the condition of an `if`, the command would run without `set -e`.
  set +e
  (set -e; "${@:2}") > "$work/log" 2>&1
  status=$?
  set -e
  if [ "$status" = 0 ]; then
    result ok "$1"
  else
    result FAIL "$1"
    sed 's/^/      | /' "$work/log"
    failures=$((failures + 1))
  fi
}

check_on_github() {
  if is_gitea; then result n/a "$1"; else check "$@"; fi
}

# These need a run of live-runner.yml, which takes its binary from the release's run.
check_in_release() {
  if [ -z "$release_run" ]; then result n/a "$1"; else check_on_github "$@"; fi
}

# expect WHAT ACTUAL EXPECTED
expect() {
  [ "$2" = "$3" ] && return
  echo "$1 is \"$2\", and should be \"$3\""
  return 1
}

# Prints the id of the branch with the pull request.
tip() { remote_id "refs/heads/$head_branch"; }

pull() { cat "$work/pull"; }

# A server takes in a push in the background.
eventually() {
  for _ in {1..60}; do
    "$@" > /dev/null && return
    sleep 1
  done
  "$@"
}

has_branch() { api GET "/branches/$1"; }

pull_is_at() { expect "the pull request's head" "$(api GET "/pulls/$(pull)" | jq -r .head.sha)" "$1"; }

# A check that expects a suggestion empties `push_token`.
push_token=$token
trusted() { PATCHGATE_TOKEN=$push_token PATCHGATE_COMMENT_TOKEN=$token "$binary" "$@" --format json --verbose; }

# prepare SCRIPT [PLAN_FLAGS]: plan and execute. Only our own fixed scripts run, so one job may do it all.
prepare() {
  remote_git fetch --quiet "$home.git" "$head_branch"
  git reset --quiet --hard FETCH_HEAD
  eventually pull_is_at "$(git rev-parse HEAD)"
  plan --pr "$(pull)" "${@:2}"
  execute "$1"
}

plan() { trusted plan --policy ../policy.toml "$@" > ../plan.json || { cat ../plan.json; return 1; }; }

execute() {
  local task=()
  [ "$(jq .task ../plan.json)" = null ] || task=(--task ../task.md)
  "$binary" execute --plan ../plan.json --out ../out "${task[@]}" -- sh -ec "$1"
}

# prepare_branch SCRIPT PLAN_FLAGS: the same, for a new branch from the scratch base.
prepare_branch() {
  remote_git fetch --quiet "$home.git" "$base_branch"
  git reset --quiet --hard FETCH_HEAD
  git clean --quiet --force
  plan --base-branch "$base_branch" "${@:2}"
  execute "$1"
}

# publish OUTCOME: a warning counts as a failure, since that is how patchgate reports a fallback.
publish() {
  trusted publish ../out --plan ../plan.json > ../decision.json 2> ../requests || true
  cat ../requests ../decision.json
  expect 'the outcome' "$(jq -r .outcome ../decision.json)" "$1"
  expect 'the number of warnings' "$(jq '.warnings | length' ../decision.json)" 0
}

# The branches share no history with the repository, so they hold no workflow that could start.
open_pull() {
  mkdir -p src/deep ballast/names
  # A fetch that is not filtered brings this blob of 2 MB, or this tree of over 128 KB.
  head -c 2000000 /dev/urandom > ballast/blob
  head -c 128000 /dev/urandom | od -An -vtx1 -w32 | tr -d ' ' | (cd ballast/names && xargs touch)
  git add --all
  git commit --quiet --message 'chore: start the live check'
  seq 40 > src/deep/lines
  git add --all
  git commit --quiet --message 'chore: add lines to fix'
  remote_git push --quiet "$home.git" "HEAD^:refs/heads/$base_branch" "HEAD:refs/heads/$head_branch"
  eventually has_branch "$base_branch"
  eventually has_branch "$head_branch"
  echo 'On GitHub, a 403 here asks for "Allow GitHub Actions to create and approve pull requests", in Settings > Actions.'
  api POST /pulls "$(jq -n --arg head "$head_branch" --arg base "$base_branch" \
    '{$head, $base, title: "Live check of patchgate", body: "This closes by itself. Do not merge it."}')" > ../opened.json
  jq .number ../opened.json > ../pull
  # The review that we will write is by this login too, and a bot is no writer.
  jq -r '"[feedback]\ntrust = [\(.user.login | tojson)]"' ../opened.json > ../policy.toml
  printf '[profile.held]\ncommit.hold = "always"\n' >> ../policy.toml
}

pushes() {
  prepare 'sed -i s/^5$/five/ src/deep/lines'
  publish published
  cp ../requests ../first-requests
  remote_git fetch --quiet "$home.git" "$head_branch"
  expect "the new commit's parent" "$(git rev-parse FETCH_HEAD^)" "$(git rev-parse HEAD)"
  expect 'line 5' "$(git show FETCH_HEAD:src/deep/lines | sed -n 5p)" five
}

fetched_less_than() {
  local bytes
  bytes=$(awk '/git-upload-pack.* bytes received$/ { sum += $(NF - 2) } END { print sum + 0 }' ../first-requests)
  echo "publish fetched $bytes bytes, and should need less than $1"
  ((0 < bytes && bytes < $1))
}

sees_its_own_push() {
  publish already-published
  expect 'the number of status comments' \
    "$(api GET "/issues/$(pull)/comments" | jq 'map(select(.body | startswith("<!-- patchgate:status"))) | length')" 1
}

stops_at_a_moved_head() {
  prepare 'sed -i s/^10$/ten/ src/deep/lines'
  git commit --quiet --allow-empty --message 'chore: move the head'
  remote_git push --quiet "$home.git" "HEAD:refs/heads/$head_branch"
  publish stale
  expect 'the head' "$(tip)" "$(git rev-parse HEAD)"
}

# patchgate and git both look before they push, so only a request of our own shows what the server does in a race.
holds_the_lease() {
  local head old new command
  remote_git fetch --quiet "$home.git" "$head_branch"
  head=$(git rev-parse FETCH_HEAD) old=$(git rev-parse FETCH_HEAD^)
  # A fast-forward, so that the old id is the only reason to refuse it.
  new=$(git commit-tree -p "$head" -m 'chore: lose the race' "$head^{tree}")
  command="$old $new refs/heads/$head_branch"
  # The length counts its own 4 digits, the NUL and the 13 letters after it.
  printf '%04x%s\0report-status0000' $((${#command} + 18)) "$command" > ../push
  git pack-objects --quiet --stdout <<< "$new" >> ../push
  request "$git_header" --header 'Content-Type: application/x-git-receive-pack-request' --data-binary @../push \
    "$home.git/git-receive-pack" | tee ../reply
  grep -q 'unpack ok' ../reply
  grep -qF "ng refs/heads/$head_branch " ../reply
  expect 'the head' "$(tip)" "$head"
}

reads_a_thread() {
  local place='{line: 15, side: "RIGHT"}'
  if is_gitea; then place='{new_position: 15}'; fi
  api POST "/pulls/$(pull)/reviews" \
    "$(jq -n "{event: \"COMMENT\", body: \"A review\", comments: [{path: \"src/deep/lines\", body: \"Spell it out\"} + $place]}")"
  # shellcheck disable=SC2016 # the inner shell expands it
  prepare 'sed -i s/^15$/fifteen/ src/deep/lines
    jq "{status: \"done\", replies: [{id: .task.threads[0].id, body: \"Spelled\", resolve: true}]}" ../plan.json > "$PATCHGATE_ANSWER"' \
    --task ../task.md
  grep 'Spell it out' ../task.md
  publish published
  expect 'the number of threads' "$(jq '.threads | length' ../decision.json)" 1
}

# Prints the one thread, as the server has it.
thread() {
  local query
  query=$(jq -n --arg repository "$GITHUB_REPOSITORY" --argjson number "$(pull)" '{
    query: "query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
      pullRequest(number: $number) { reviewThreads(first: 1) { nodes { isResolved comments(first: 5) { nodes { body } } } } } } }",
    variables: ($repository | split("/") | {owner: .[0], name: .[1], $number})
  }')
  request "Authorization: Bearer $token" --data "$query" "${GITHUB_GRAPHQL_URL:?}" > ../thread.json
  cat ../thread.json >&2
  jq '.data.repository.pullRequest.reviewThreads.nodes[0]' ../thread.json
}

has_replied() {
  expect 'the number of replies' "$(thread | jq '.comments.nodes | map(select(.body | contains("Spelled"))) | length')" 1
}

has_resolved() { expect isResolved "$(thread | jq .isResolved)" true; }

# The task of the next round is in ../task.md.
expect_work() {
  eventually pull_is_at "$(tip)"
  plan --pr "$(pull)" --task ../task.md
  expect has_work "$(jq .task.has_work ../plan.json)" "$1"
}

# shellcheck disable=SC2016 # the inner shell expands it
answer_done='echo "{\"status\": \"done\"}" > "$PATCHGATE_ANSWER"'

remembers_rounds() {
  expect_work false
  api POST "/pulls/$(pull)/reviews" '{"event": "COMMENT", "body": "Spell one more"}'
  prepare "sed -i s/^1$/one/ src/deep/lines; $answer_done" --task ../task.md
  grep 'Spell one more' ../task.md
  expect 'the round, and its number of items' "$(jq -c '.task | [.round, (.given | length)]' ../plan.json)" '[2,1]'
  publish published
  expect_work false
}

reads_a_status() {
  api POST "/statuses/$(tip)" '{"context": "live-check", "state": "failure", "description": "It fails on purpose"}'
  expect_work true
  grep 'It fails on purpose' ../task.md
}

tells_without_pushing() {
  push_token=
  prepare 'sed -i "s/^20$/twenty/; s/^25$/a/; s/^26$/b/; /^35$/d" src/deep/lines' --on-unpushable suggest
  publish suggested
  expect 'the head' "$(tip)" "$(git rev-parse HEAD)"
}

has_suggested() {
  expect 'the lines with a suggestion' \
    "$(api GET "/pulls/$(pull)/comments" | jq -c 'map(select(.body | contains("```suggestion")) | [.start_line // .line, .line]) | sort')" \
    '[[20,20],[25,26],[35,35]]'
}

signs() {
  local before
  before=$(remote_id 'refs/heads/patchgate/signing-*')
  prepare 'sed -i s/^30$/thirty/ src/deep/lines' --sign github
  publish published
  expect verified "$(api GET "/commits/$(tip)" | jq .commit.verification.verified)" true
  expect 'the list of signing branches' "$(remote_id 'refs/heads/patchgate/signing-*')" "$before"
}

# Prints the numbers of the open pull requests from the branches that start with $1.
pulls_from() {
  api GET '/pulls?state=open&per_page=100' | jq --arg start "$1" '.[] | select(.head.ref | startswith($start)) | .number'
}

holds_a_fix() {
  api POST /issues '{"title": "Live check of patchgate", "body": "This closes by itself."}' | jq .number > ../issue
  prepare_branch "echo held > held; $answer_done" "${for_issue[@]}" --issue "$(cat ../issue)"
  publish held
  jq -r .patch_sha256 ../decision.json > ../digest
  expect 'the branch' "$(remote_id "refs/heads/$scratch/issue")" ''
}

takes_an_approval() {
  # A job's own token is no writer, and whoever started the job is one.
  plan "${for_issue[@]}" --issue "$(cat ../issue)" --base-branch "$base_branch" --approve "$(cat ../digest)" \
    --actor "${GITHUB_ACTOR:-$(jq -r .user.login ../opened.json)}"
  publish published
  expect 'the number of pull requests' "$(pulls_from "$scratch/issue" | wc -l)" 1
}

# The second run may replace the first one's commit only because the record names it.
keeps_a_standing_pull() {
  local week
  for week in 1 2; do
    prepare_branch "echo $week > weekly" --new-pr --branch "$scratch/standing"
    publish published
    expect 'the branch' "$(remote_id "refs/heads/$scratch/standing")" "$(jq -r .commit ../decision.json)"
    expect 'the record' "$(remote_id "$record")" "$(jq -r .commit ../decision.json)"
    expect 'the number of pull requests' "$(pulls_from "$scratch/standing" | wc -l)" 1
  done
}

# The repository need not use patchgate, so a problem that doctor finds is no failure here.
examines() {
  PATCHGATE_TOKEN=$token "$binary" doctor --json > ../doctor.json || true
  cat ../doctor.json
  jq --exit-status 'any(.findings[]; .status == "ok")' ../doctor.json
}

runner_run() { api GET "/actions/workflows/live-runner.yml/runs?branch=$scratch/runner" | jq '.workflow_runs[0]'; }

# await_attempt N: leaves its jobs in ../jobs.json.
await_attempt() {
  for _ in {1..90}; do
    runner_run > ../run.json || true
    if [ "$(jq -r '"\(.run_attempt) \(.status)"' ../run.json)" = "$1 completed" ]; then
      jq -r .html_url ../run.json
      api GET "/actions/runs/$(jq .id ../run.json)/attempts/$1/jobs" > ../jobs.json
      return
    fi
    sleep 10
  done
  echo "Attempt $1 of live-runner.yml has not ended after 15 minutes."
  return 1
}

expect_job() { expect "the job $1" "$(jq -r --arg name "$1" '.jobs[] | select(.name == $name).conclusion' ../jobs.json)" "$2"; }

# One of its jobs fails on purpose, so it runs on an empty commit and leaves no mark on the released one.
isolates() {
  local commit
  commit=$(api GET "/git/commits/${GITHUB_SHA:?}" | jq '{message: "chore: try a runner", tree: .tree.sha, parents: [.sha]}')
  commit=$(api POST /git/commits "$commit" | jq -r .sha)
  api POST /git/refs "{\"ref\": \"refs/heads/$scratch/runner\", \"sha\": \"$commit\"}"
  api POST /git/refs "{\"ref\": \"refs/heads/$scratch/runner-base\", \"sha\": \"$GITHUB_SHA\"}"
  api POST /actions/workflows/live-runner.yml/dispatches "{\"ref\": \"$scratch/runner\", \"inputs\": {\"run\": \"$release_run\"}}"
  await_attempt 1
  expect_job agent success
}

reads_a_log() {
  local number
  expect_job fails-once failure
  number=$(api POST /pulls "$(jq -n --arg head "$scratch/runner" --arg base "$scratch/runner-base" \
    '{$head, $base, title: "Live check of patchgate", body: "This closes by itself. Do not merge it."}')" | jq .number)
  plan --pr "$number" --task ../task.md
  grep 'Attempt 1 fails on purpose' ../task.md
}

takes_the_last_artifact() {
  expect_job artifact success
  api POST "/actions/runs/$(jq .id ../run.json)/rerun"
  await_attempt 2
  expect_job artifact success
}

# Each step is tried, whatever became of the one before.
remove_scratch() {
  local numbers number refs ref status=0
  numbers=$(pulls_from "$scratch/") || status=1
  for number in $numbers; do
    api PATCH "/pulls/$number" '{"state": "closed"}' || status=1
  done
  [ ! -s ../issue ] || api PATCH "/issues/$(cat ../issue)" '{"state": "closed"}' || status=1
  refs=$(remote_git ls-remote "$home.git" "refs/heads/$scratch/*" "$record" | cut -f2) || status=1
  for ref in $refs; do
    remote_git push --quiet "$home.git" ":$ref" || status=1
  done
  return "$status"
}

finish() {
  local status=$?
  check 'clean-up: the token closes what it opened, and deletes its refs' remove_scratch
  rm -rf "$work"
  exit $((status || failures))
}

git init --quiet "$work/checkout"
cd "$work/checkout"
trap finish EXIT
trap 'exit 1' INT TERM

check 'set-up: the token pushes branches and opens a pull request' open_pull
[ "$failures" = 0 ] || exit 1
check 'push: the server sends trees and blobs by id, and takes our pack' pushes
check 'blob filter: a fetch leaves out the blobs that we did not ask for' fetched_less_than 1000000
check 'tree filter: a fetch leaves out the trees that we did not ask for' fetched_less_than 100000
check 're-run: a push is visible at once, and the status comment is found by its author' sees_its_own_push
check 'moved head: the refs show a newer commit at once, and it is kept' stops_at_a_moved_head
check 'lease: the server refuses a push whose old id is not the head' holds_the_lease
check 'thread: a review comment reaches the task, and its id leads back to the thread' reads_a_thread
check_on_github 'reply: the token replies inside that thread' has_replied
check_on_github 'resolution: the token resolves that thread' has_resolved
check 'ledger: a second round gets only what is new, and a third does not start' remembers_rounds
check 'failed status: its description reaches the task' reads_a_status
check 'no push token: the comment token alone can plan, and offer the fix' tells_without_pushing
check_on_github 'suggestion: a review takes one line, a range and a deletion' has_suggested
check_on_github 'signature: a commit made through the API is verified, and its temporary branch goes' signs
check 'hold: the fix for an issue is shown there, and not pushed' holds_a_fix
check "approval: the offer is found again, and a writer's word opens the pull request" takes_an_approval
check 'new pull request: one atomic push moves the branch and its record, twice' keeps_a_standing_pull
check "doctor: the repository's files and settings can be examined" examines
check_in_release 'isolation: an agent on a hosted runner has its model, and no key, sudo or network' isolates
check_in_release "failed log: a failed job's output reaches the task" reads_a_log
check_in_release "attempts: a run that is started again gets that attempt's artifact" takes_the_last_artifact
