"""What each engine does with each feature and kind of policy, and what that leaves of one."""
