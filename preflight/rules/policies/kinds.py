"""Telling policies from other objects, without loading the rules."""

from preflight.policy.kinds import display_name, is_policy, policy_id

__all__ = ["display_name", "is_policy", "policy_id"]
