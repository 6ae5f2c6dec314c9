"""A person's answer to a decision."""
