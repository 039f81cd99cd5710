preflight:
  image: python:3.13
  # A job that ran `terraform show -json tfplan > plan.json` and kept plan.json as an artifact.
  needs: [plan]
  before_script:
    - pip install "git+$PREFLIGHT_GIT_URL@$PREFLIGHT_REF"
  script:
    - preflight check plan.json k8s --format text --format junit=preflight.xml
  artifacts:
    when: always
    reports:
      junit: preflight.xml
