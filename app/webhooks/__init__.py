"""Sending events to other systems, as the Standard Webhooks specification describes."""
