name: checkout
description: A stand-in that fetches one commit, or all history, from the test server
inputs:
  ref: { description: The commit }
  fetch-depth: { description: 0 for every branch with its history, default: "1" }
  persist-credentials: { description: Ignored }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref }}
        DEPTH: ${{ inputs.fetch-depth }}
      run: |
        git init -q .
        url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git
        if [ "$DEPTH" = 0 ]; then
          git fetch -q "$url" '+refs/heads/*:refs/remotes/origin/*'
          git fetch -q "$url" "$REF"
        else
          git fetch -q --depth "$DEPTH" "$url" "$REF"
        fi
        git checkout -q --force --detach FETCH_HEAD
