"""What the integrator must be told during a flight, each thing once."""

from collections import deque
from collections.abc import Callable, Sequence

AGAIN_S, KEPT = 10.0, 200


class Notices:
    def __init__(self, notify: Callable[[str], None], clock: Callable[[], float]) -> None:
        self._notify, self._clock = notify, clock
        self._standing_s: dict[str, float] = {}
        self.told: deque[tuple[float, str]] = deque(maxlen=KEPT)

    def tell(self, text: str, once: str | None = None) -> None:
        """Of the notices with one name in `once`, only the first is told."""
        if once is None or once not in self._standing_s:
            self._standing_s[once or text] = self._clock()
            self.told.append((self._clock(), text))
            self._notify(text)

    def stand(self, texts: Sequence[str]) -> None:
        """Tell of conditions that hold now, unless they held a moment ago too."""
        for text in texts:
            if self._clock() - self._standing_s.get(text, -AGAIN_S * 1e9) > AGAIN_S:
                self.tell(text)
            self._standing_s[text] = self._clock()
