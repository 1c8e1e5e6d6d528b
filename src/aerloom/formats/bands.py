"""The many spellings of the usual bands."""

import re

# The wavelengths in nanometres that count as each band, the usual one in the middle, and its spellings.
_BANDS = {
    "blue": ((450, 475, 500), "b|blu|blue"),
    "green": ((520, 560, 590), "g|gre|green"),
    "red": ((630, 668, 690), "r|red"),
    "rededge": ((700, 717, 750), "re|reg|rededge|edge"),
    "nir": ((760, 840, 920), "n|nir|nearinfrared|nearir|infrared|ir"),
}


def standard_name(name: str) -> str | None:
    letters = re.sub(r"[\W_]", "", name.lower())
    return next((band for band, (_, spellings) in _BANDS.items() if re.fullmatch(spellings, letters)), None)


def _wavelength_nm(name: str) -> float | None:
    found = re.search(r"(?<![\d.])\d{3,4}(\.\d+)?(?!\d)", name)
    return float(found[0]) if found else None


def band_order(name: str, wavelength_nm: float | None) -> tuple[float, int, str]:
    """Return a key that sorts bands by their wavelength, and those without one last, by name."""
    band = standard_name(name)
    return wavelength_nm or (_BANDS[band][0][1] if band else _wavelength_nm(name) or 1e9), len(name), name


def find_band(band: str, names: tuple[str, ...]) -> int | None:
    """Return the number of a usual band: the one so named, or else the one whose name has the nearest wavelength."""
    low, usual, high = _BANDS[band][0]
    offers = [
        (abs(nm - usual), number)
        for number, name in enumerate(names)
        if (nm := usual if standard_name(name) == band else _wavelength_nm(name)) and low <= nm <= high
    ]
    return min(offers)[1] if offers else None
