"""Reading a client's JSON at a cost that its size bounds."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, Field

from wordspan.options import MAX_KEYWORDS
from wordspan.server.errors import RequestError, validating

Message = TypeVar("Message", bound=BaseModel)

MAX_VALUES = 5 * MAX_KEYWORDS
Names = Annotated[list[Annotated[str, Field(max_length=1000)]], Field(fail_fast=True)]


def check_values(json: str | bytes) -> None:
    """Two bytes of JSON can take hundreds when they are parsed, and more as an error.

    Every value but the first follows a comma or a bracket. Audio in base64 has neither.
    """
    count = sum(map(json.count, ",[{")) if isinstance(json, str) else sum(map(json.count, b",[{"))
    if count > MAX_VALUES:
        message = f"The message holds more than {MAX_VALUES} values."
        raise RequestError(400, message, code="invalid_value")


def parse(kind: type[Message], json: str | bytes) -> Message:
    check_values(json)
    with validating():
        return kind.model_validate_json(json)
