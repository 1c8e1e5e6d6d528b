"""The files that Aerloom reads and writes."""
