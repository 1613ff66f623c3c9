"""Sums, means and extremes of a table over each node's neighbours."""
