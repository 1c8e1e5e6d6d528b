"""The methods of `--seam`. Each moves the borders in a patchwork."""
