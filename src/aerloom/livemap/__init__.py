"""The map that grows while the drone flies."""
