"""Retraining and testing period by period, beside the model frozen at the start."""
