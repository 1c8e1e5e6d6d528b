"""The methods of `--estimator`. Each finds the homography that most matches obey, or None."""
