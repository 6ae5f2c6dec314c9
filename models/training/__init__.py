"""Training and calibrating the local model."""
