"""Records and HTML reports."""
