"""Who gets in. A request is refused here before any of its body is read."""

from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException

from wordspan.pool.service import Service


class Admission:
    def __init__(self, service: Service, max_queue: int) -> None:
        self._service, self._max_queue = service, max_queue
        self.depth = 0
        """Requests admitted and not yet answered."""

    @contextmanager
    def admit(self) -> Iterator[None]:
        if reason := self._service.waiting_for:
            raise HTTPException(503, f"The server is not ready. {reason}")
        if self.depth >= self._max_queue:
            raise HTTPException(
                429, f"The server is at its --max-queue of {self._max_queue} requests. Try again."
            )
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1
