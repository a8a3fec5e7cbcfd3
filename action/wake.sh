#!/usr/bin/env bash
# After a push, starts this workflow for each pull request that may now conflict and may be tended.
# Anybody can write these signs, so this only wakes, and `plan` decides.
set -euo pipefail

# shellcheck disable=SC2016 # the variables are GraphQL's
query='query($owner: String!, $name: String!, $base: String!, $endCursor: String) {
  repository(owner: $owner, name: $name) {
    policy: object(expression: "HEAD:.github/patchgate.toml") { ... on Blob { text } }
    pullRequests(states: OPEN, baseRefName: $base, first: 100, after: $endCursor) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number isCrossRepository mergeable body
        comments(last: 100) { nodes { body } }
        reviews(last: 100) { nodes { body } }
      }
    }
  }
}'
# Just after a push, GitHub has seldom worked out what conflicts.
# shellcheck disable=SC2016 # the variable is jq's
choose='.data.repository
  | (.policy.text // "" | split("\n") | any(test("^[^#]*\\bauto *= *.always"))) as $always
  | .pullRequests.nodes[]
  | select((.isCrossRepository | not) and .mergeable != "MERGEABLE")
  | select($always or (.body | contains("<!-- patchgate:pull-request -->"))
    or any(.comments.nodes[], .reviews.nodes[]; .body | test("^\\s*/fix:?\\s+auto|<!-- patchgate:status -->"; "i")))
  | .number'

workflow=${GITHUB_WORKFLOW_REF%@refs/*}
numbers=$(gh api graphql --paginate -f query="$query" -f owner="${GITHUB_REPOSITORY%/*}" \
  -f name="${GITHUB_REPOSITORY#*/}" -f base="$GITHUB_REF_NAME" | jq -r "$choose")
status=0
for number in $numbers; do
  gh workflow run "${workflow##*/}" --repo "$GITHUB_REPOSITORY" --ref "$GITHUB_REF_NAME" -f pr="$number" -f only-auto=true || status=1
done
exit "$status"
