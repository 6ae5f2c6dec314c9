"""Keeping a CRM and Leadgate in step, whichever of them a change is made in."""
