platform: linux

image_resource:
  type: registry-image
  source: { repository: python, tag: "3.13" }

inputs:
  # A checkout of preflight.
  - name: preflight
  # The repository with the manifest. The paths below are relative to it.
  - name: deployment

outputs:
  # Gets preflight.md and preflight.json.
  - name: report

params:
  MANIFEST: ""
  # Each of these is a list of paths with spaces between them.
  OPS_FILES: ""
  VARS_FILES: ""
  POLICIES: ""
  FAIL_ON: error

run:
  path: preflight/examples/pipelines/concourse/review.sh
