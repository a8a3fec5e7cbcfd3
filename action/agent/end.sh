#!/usr/bin/env bash
# The step after an isolated `execute`, however that ended.
set -euo pipefail

sudo -n bash "$(dirname "$0")/isolate.sh" "$PGATE_ISOLATED" end "$PGATE_FOLDER"
# The second user wrote this file, so only a word of it becomes an output.
if [ -f "$PGATE_FOLDER/verdict.txt" ]; then
  verdict=$(head -c 40 "$PGATE_FOLDER/verdict.txt")
  [[ ! $verdict =~ ^[a-z-]+$ ]] || echo "verdict=$verdict" >> "$GITHUB_OUTPUT"
fi
