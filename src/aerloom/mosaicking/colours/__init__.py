"""The methods of `--colour`. Each gives every view a tone."""
