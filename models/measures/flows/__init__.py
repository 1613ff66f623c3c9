"""Measures of amounts and times, from each node's own transfers."""
