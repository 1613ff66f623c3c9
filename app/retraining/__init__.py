"""Training a candidate from stored batches and decisions."""
