"""Cameras, surfaces, map frames and robust fitting. Nothing here reads or writes files."""
