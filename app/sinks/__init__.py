"""Sending each decision on: to a webhook, to Slack, to a CRM."""
