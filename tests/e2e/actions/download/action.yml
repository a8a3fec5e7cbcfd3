name: download-artifact
description: A stand-in that, like the real one, reads another run only when it has a token
inputs:
  pattern: { description: "The artifacts, of which there may be none" }
  path: { description: The folder }
  skip-decompress: { description: Whether the zip stays as it is }
  run-id: { description: The run }
  github-token: { description: Needed for another run }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        PATTERN: ${{ inputs.pattern }}
        FOLDER: ${{ inputs.path }}
        RAW: ${{ inputs.skip-decompress }}
        RUN: ${{ inputs.github-token && inputs.run-id || github.run_id }}
      run: |
        case $FOLDER in "$RUNNER_TEMP"/*) ;; *) exit 1 ;; esac
        zips=()
        for zip in $(bash -c "echo $ARTIFACT_STORE/$RUN-$PATTERN.zip"); do [ ! -f "$zip" ] || zips+=("$zip"); done
        for zip in "${zips[@]}"; do
          name=$(basename "$zip" .zip) name=${name#"$RUN"-} folder=$FOLDER
          [ "${#zips[@]}" = 1 ] || folder=$FOLDER/$name
          mkdir -p "$folder"
          if [ "$RAW" = true ]; then
            [ "${DOWNLOAD_FAULT:-}" != outage ]
            cp "$zip" "$folder/$name.zip"
            [ "${DOWNLOAD_FAULT:-}" != digest ]
          else
            [[ ${name%~*} = *-task ]] # a trusted job must never unpack the other one
            python3 -m zipfile -e "$zip" "$folder"
          fi
        done
