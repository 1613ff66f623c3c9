"""Users' files and frames, read into a graph and its labels."""
