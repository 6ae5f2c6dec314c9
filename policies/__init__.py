"""The default policy and its lists."""
