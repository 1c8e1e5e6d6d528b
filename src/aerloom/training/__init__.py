"""Trains networks. No other package imports torch."""
