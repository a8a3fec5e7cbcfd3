name: download-artifact
description: A stand-in that, like the real one, reads another run only when it has a token
inputs:
  name: { description: The artifact }
  path: { description: The folder }
  skip-decompress: { description: Must be true }
  run-id: { description: The run }
  github-token: { description: Needed for another run }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
        RAW: ${{ inputs.skip-decompress }}
        RUN: ${{ inputs.github-token && inputs.run-id || github.run_id }}
      run: |
        [ "$RAW" = true ]
        case $FOLDER in "$RUNNER_TEMP"/*) ;; *) exit 1 ;; esac
        cp "$ARTIFACT_STORE/$RUN-$NAME.zip" "$FOLDER/$NAME.zip"
