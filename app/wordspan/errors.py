"""The errors that a user can cause or fix. Each message is one line that names the cause."""

from collections.abc import Sequence


class WordspanError(Exception):
    """The base of every error that Wordspan raises on purpose."""


class AudioError(WordspanError):
    """The input holds no audio that can be transcribed."""


class TooLongError(AudioError):
    """There is more audio than the server takes. Its argument is the limit, in seconds."""

    def __str__(self) -> str:
        return f"The audio is longer than --max-duration-s ({self.args[0]:g} s)."


class OptionError(WordspanError):
    """An option has a value that can't be honoured."""

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


class UnknownModelError(OptionError):
    """No model goes by this name."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "model")


class ModelError(WordspanError):
    """A model could not be downloaded, built or loaded."""


def one_of(option: str, value: str, choices: Sequence[str]) -> str:
    """For choices that a registry or the machine decides, and that no field can list."""
    if value not in choices:
        listed = " or ".join(filter(None, [", ".join(choices[:-1]), *choices[-1:]]))
        message = f"{option} must be {listed}, not {str(value)[:100]!r}."
        raise OptionError(message, option)
    return value
