"""A bulky value that may be on the disk instead of in memory."""

from typing import Any, Protocol

Place = tuple[str, int, int]  # a file's name, an offset and a length


class Shelf(Protocol):
    def read(self, place: Place) -> Any: ...


class Kept[Value]:
    """It holds its value until a store takes it, and from then on only the place. The value must never change."""

    __slots__ = ("held", "place", "shelf")

    def __init__(self, held: Value, shelf: Shelf | None = None, place: Place | None = None) -> None:
        self.held: Any = held
        self.shelf, self.place = shelf, place

    def get(self) -> Value:
        held = self.held  # first, since another thread may be storing it
        return self.shelf.read(self.place) if self.shelf and self.place else held

    def __reduce__(self) -> tuple[Any, ...]:
        return Kept, (self.held, self.shelf, self.place)
