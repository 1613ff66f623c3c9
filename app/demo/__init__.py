"""The whole main job, on simulated payments."""
