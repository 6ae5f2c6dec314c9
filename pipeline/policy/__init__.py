"""The policy: its YAML form, and the rows, teams and questions that it is read into."""

from pipeline.policy.document import PolicyError
from pipeline.policy.parsing import parse_policy
from pipeline.policy.policy import Policy

__all__ = ["Policy", "PolicyError", "parse_policy"]
