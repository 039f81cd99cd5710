- id: preflight
  name: preflight
  description: Check that the clusters which a commit touches will enforce NetworkPolicy.
  language: python
  entry: preflight hook --allow-unknown
  files: \.(tf|tofu|tfvars|json|ya?ml)$
  # One process sees all the files, so that each root module is checked once.
  require_serial: true
