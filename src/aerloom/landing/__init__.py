"""Finds a landing pad, measures where it is, and tells an autopilot."""
