"""Measurements of speed, memory and detection. Run each as `python -m benchmarks.NAME`."""
