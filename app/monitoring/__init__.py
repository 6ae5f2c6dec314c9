"""Metrics for Prometheus, and the alert rules on them."""
