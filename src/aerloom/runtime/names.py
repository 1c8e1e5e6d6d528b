"""Options that take a name."""

from collections.abc import Collection

from aerloom.errors import InputError


def one_of(option: str, name: str, names: Collection[str]) -> str:
    """Return the name as `names` spells it."""
    if (plain := name.strip().lower().replace("_", "-")) not in names:
        raise InputError(f"--{option} must be one of {', '.join(names)}, not {name}.")
    return plain
