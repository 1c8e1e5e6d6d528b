"""Workers, progress, safe writing and limits."""
