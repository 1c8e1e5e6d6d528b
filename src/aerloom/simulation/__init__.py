"""Generated flights with exact truth."""
