- type: replace
  path: /instance_groups/name=nodes/instances
  value: ((node_count))
