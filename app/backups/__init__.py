"""Backing up all that Leadgate holds into one file, and restoring it."""
