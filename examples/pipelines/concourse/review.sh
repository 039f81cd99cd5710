#!/usr/bin/env bash
# Review a BOSH manifest with its ops files. task.yml describes the inputs and parameters.
set -euo pipefail

: "${MANIFEST:?Set the MANIFEST parameter to the path of the BOSH manifest}"
work="$PWD"

if ! command -v preflight >/dev/null; then
  python3 -m venv "$work/venv"
  "$work/venv/bin/pip" install --quiet --disable-pip-version-check "$work/preflight"
  PATH="$work/venv/bin:$PATH"
fi

# The lists are split at white space, and their items are not patterns.
set -o noglob
arguments=("--fail-on=${FAIL_ON:-error}" --format=text)
arguments+=("--format=markdown=$work/report/preflight.md" "--format=json=$work/report/preflight.json")
for file in ${OPS_FILES:-}; do arguments+=(-o "$file"); done
for file in ${VARS_FILES:-}; do arguments+=(-l "$file"); done
arguments+=(-- "$MANIFEST")
for path in ${POLICIES:-}; do arguments+=("$path"); done

cd deployment
exec preflight check "${arguments[@]}"
