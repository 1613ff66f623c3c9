"""Durable background work: the queue, the worker and its scorer process."""
