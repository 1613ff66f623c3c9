"""What an operator runs and watches: probes, metrics, logs, retention and backups."""
