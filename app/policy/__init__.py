"""The active policy: its file, its versions, and keeping every replica on it."""
