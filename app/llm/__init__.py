"""What the LLM does in the background: settling doubt, and writing briefs."""
