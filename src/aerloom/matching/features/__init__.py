"""The keypoints of `--features`, one file each."""
