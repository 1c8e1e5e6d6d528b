"""Checks the numbers that a simulation is given."""

from aerloom.errors import InputError


def require_in_range(**options: tuple[float, float, float]) -> None:
    for name, (value, low, high) in options.items():
        if not low <= value <= high:
            raise InputError(f"--{name.replace('_', '-')} must be from {low} to {high}, not {value}.")
