"""The methods of `--blend`. Each gives every shown view its gain and its weight."""
