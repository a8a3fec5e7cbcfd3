name: checkout
description: A stand-in that fetches one commit from the test server
inputs:
  ref: { description: The commit }
  persist-credentials: { description: Ignored }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref }}
      run: |
        git init -q .
        git fetch -q --depth 1 "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" "$REF"
        git checkout -q --force --detach FETCH_HEAD
