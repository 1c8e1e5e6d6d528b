"""Follows one target through a video, and knows when it is gone."""
