"""What sources and sinks have in common: their settings, and calling another service."""
