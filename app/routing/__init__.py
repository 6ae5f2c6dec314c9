"""Deciding a lead and logging the decision."""
