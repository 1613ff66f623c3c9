"""Measurements of speed, memory and detection. Run each as `python -m benchmarks.NAME`."""

import os

# As the `sinktrace` command sets them, before PyTorch is loaded.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
