"""The track job: a box, or a pad, is followed through a video."""
