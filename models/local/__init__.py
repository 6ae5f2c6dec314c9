"""The local decision model: a small multilingual encoder with one head per question."""
