"""The methods of `--enhance`. Each turns pixels into the float32 grey in which keypoints are sought."""
