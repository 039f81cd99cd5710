repos:
  - id: /.*/
    workflow: preflight

workflows:
  preflight:
    plan:
      steps:
        - init
        - plan
        - run: &gate terraform show -json "$PLANFILE" > "$SHOWFILE" && preflight check "$SHOWFILE"
    apply:
      steps:
        # The plan file outlives a failed check, so apply checks it again.
        - run: *gate
        - apply
