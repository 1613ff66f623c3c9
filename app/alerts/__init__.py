"""Alerts: the queue as work, with its decisions, comments and clearances."""
