network_policy = null
