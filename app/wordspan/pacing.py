"""Long loops call `checkpoint`, so that a server can pause them, or stop them, in their thread."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

pacer: ContextVar[Callable[[], None] | None] = ContextVar("pacer", default=None)
"""Set by whoever runs the work. Outside a server there is none."""


class AbandonedError(Exception):
    """Raised at a checkpoint, once nobody wants the result."""


def checkpoint() -> None:
    if pace := pacer.get():
        pace()


def paced(items: Iterable[Item]) -> Iterator[Item]:
    """With a checkpoint before each."""
    for item in items:
        checkpoint()
        yield item
