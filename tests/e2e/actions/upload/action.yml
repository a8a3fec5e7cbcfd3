name: upload-artifact
description: A stand-in that zips a folder into the test's store, under the run's id
inputs:
  name: { description: The artifact }
  path: { description: The folder }
  overwrite: { description: Whether an earlier upload may be replaced }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FOLDER: ${{ inputs.path }}
        OVERWRITE: ${{ inputs.overwrite }}
      run: |
        zip=$ARTIFACT_STORE/$GITHUB_RUN_ID-$NAME.zip
        [ ! -e "$zip" ] || [ "$OVERWRITE" = true ]
        # Across attempts, the server may go on handing out the older artifact of a name.
        [ ! -e "$zip" ] || [ "$GITHUB_RUN_ATTEMPT" = 1 ] || exit 0
        cd "$FOLDER"
        [ -z "$(ls)" ] || python3 -m zipfile -c "$zip" ./*
