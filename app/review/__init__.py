"""A person's answer to a decision, and what the model can learn from it."""
