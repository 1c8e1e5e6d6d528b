"""Warps and blends sources into a raster, tile by tile."""
