"""The autopilot's parameters that decide whether it will use what Aerloom sends."""

from collections.abc import Callable, Mapping
from typing import NamedTuple


class Rule(NamedTuple):
    is_right: Callable[[float], bool]
    advice: str
    is_dangerous: bool = False  # it would turn or move the target, so nothing is sent


_OFFSET = Rule(
    lambda value: value == 0, "set it to 0 or leave out --mount-offset, or the offset counts twice", True
)
RULES = {
    "ArduPilot": {
        "PLND_ENABLED": Rule(lambda value: value == 1, "set it to 1 and restart the autopilot"),
        "PLND_TYPE": Rule(lambda value: value == 1, "set it to 1, for MAVLink, and restart the autopilot"),
        "PLND_YAW_ALIGN": Rule(lambda value: value % 36_000 == 0, "set it to 0, and use --mount-yaw instead", True),
        "PLND_LAG": Rule(
            lambda value: 0.019 < value < 0.251, "set it to the latency in seconds, from 0.02 to 0.25"
        ),
        **{f"PLND_CAM_POS_{axis}": _OFFSET for axis in "XYZ"},
    },
    # PX4 sends a whole number's bytes in place of a float's, which leaves 0 as 0.
    "PX4": {
        "RTL_PLD_MD": Rule(lambda value: value != 0, "set it to 1 or 2, or Return mode will not use the pad"),
        "PLD_BTOUT": Rule(lambda value: value >= 1, "set it to 1 s or more, or a moment's loss ends the approach"),
        "PLD_HACC_RAD": Rule(
            lambda value: 0.05 <= value <= 2, "set it to about 0.2 m, the offset at which to descend"
        ),
    },
}


def faults(kind: str, values: Mapping[str, float], has_offset: bool) -> list[tuple[str, bool]]:
    """Return a sentence on each wrong parameter, and whether it is dangerous."""
    return [
        (f"{name} is {values[name]:g}: {rule.advice}.", rule.is_dangerous)
        for name, rule in RULES[kind].items()
        if name in values and not rule.is_right(values[name]) and (has_offset or rule is not _OFFSET)
    ]
