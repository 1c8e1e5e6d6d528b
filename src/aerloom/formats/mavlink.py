"""A MAVLink 2 link over a serial port, UDP or TCP. It never waits, and opens itself again after a drop."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from aerloom.errors import InputError, missing_extra

try:
    from pymavlink import mavutil
    from pymavlink.dialects.v20 import ardupilotmega as dialect
except ImportError as error:
    raise missing_extra("Talking to an autopilot", "mavlink") from error

__all__ = ["Link", "Message", "Port", "dialect"]

Message = Any
USUAL_BAUD = 115_200
SILENCE_S, RETRY_S = 3.0, 0.5
MOST_READS = 2000


class Port(Protocol):
    def recv(self, count: int, /) -> bytes: ...
    def write(self, data: bytes, /) -> object: ...
    def close(self) -> None: ...


class Link:
    def __init__(self, open_port: Callable[[], Port], name: str, system: int = 1, component: int = 0) -> None:
        self.name, self._open_port, self.problem = name, open_port, ""
        self.codec = dialect.MAVLink(self, system, component or dialect.MAV_COMP_ID_ONBOARD_COMPUTER)
        self.codec.robust_parsing = True
        self._port: Port | None = None
        self._heard_s = self._tried_s = float("-inf")

    @classmethod
    def to(cls, address: str, system: int = 1, component: int = 0) -> Link:
        """pymavlink's own `mavlink_connection` would also take a file's name, and run some files as programs."""
        text = address.strip()
        if network := re.fullmatch(r"(udpin|udpout|udp|tcp):(?://)?([\w.-]+):([0-9]{1,5})", text, re.IGNORECASE):
            kind, place = network[1].lower(), f"{network[2]}:{network[3]}"
            if int(network[3]) < 2**16:
                opener = (
                    partial(_Tcp, place, retries=1)
                    if kind == "tcp"
                    else partial(mavutil.mavudp, place, kind != "udpout")
                )
                return cls(opener, text, system, component)
        if serial := re.fullmatch(
            r"(?:serial:(?://)?)?(/[^,]+?|COM[0-9]+)(?:[,:] ?([0-9]{3,8}))?", text, re.IGNORECASE
        ):
            return cls(partial(mavutil.mavserial, serial[1], int(serial[2] or USUAL_BAUD)), text, system, component)
        raise InputError(
            f"{address} is no link; write /dev/serial0,921600 or udpin:HOST:PORT, udpout:HOST:PORT or tcp:HOST:PORT."
        )

    def receive(self, now_s: float) -> list[Message]:
        if now_s - max(self._heard_s, self._tried_s) > SILENCE_S:
            self.close()
        messages: list[Message] = []
        try:
            if self._port is None and now_s - self._tried_s > RETRY_S:
                self._tried_s = now_s
                self._port, self.problem = self._open_port(), ""
            for _ in range(MOST_READS):
                if not (self._port and (data := self._port.recv(4096))):
                    break
                self._heard_s = now_s
                messages += self.codec.parse_buffer(data) or []
        except (OSError, ValueError) as error:
            self.problem = str(getattr(error, "strerror", None) or error).lower()
            self.close()
        return messages

    def write(self, data: bytes) -> None:
        if self._port:
            self._port.write(data)

    def request(self, target: tuple[int, int], message_id: int, rate_hz: float) -> None:
        self.command(target, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, message_id, 1e6 / rate_hz)

    def command(self, target: tuple[int, int], number: int, *values: float) -> None:
        self.codec.command_long_send(*target, number, 0, *values, *[0] * (7 - len(values)))

    @property
    def is_open(self) -> bool:
        return self._port is not None

    def close(self) -> None:
        port, self._port = self._port, None
        if port:
            with suppress(OSError):
                port.close()


class _Tcp(mavutil.mavtcp):
    """pymavlink would print these events on standard output, and carry on."""

    def handle_eof(self) -> None:
        raise ConnectionResetError("the other side closed the connection")

    def handle_disconnect(self) -> None:
        pass
