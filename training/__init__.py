"""Splitting, fitting, evaluating, reporting and simulating."""
