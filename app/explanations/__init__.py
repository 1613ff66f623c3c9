"""Reasons for any one node of a batch, worked out on request."""
