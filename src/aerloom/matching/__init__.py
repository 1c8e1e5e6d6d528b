"""Keypoints, their descriptors, and matches between two images."""
