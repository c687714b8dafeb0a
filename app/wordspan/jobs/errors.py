"""Why a call about a job is refused."""

from wordspan.errors import WordspanError


class StoreError(WordspanError):
    """The folder or the database can't be used."""


class StoreFullError(StoreError):
    """There is no room for more."""


class UnknownJobError(WordspanError):
    def __init__(self) -> None:
        super().__init__("There is no such job. It may have been deleted.")


class KeyReusedError(WordspanError):
    def __init__(self) -> None:
        super().__init__("This Idempotency-Key was used with another file or other options.")
