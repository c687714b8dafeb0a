"""`GET /v1/models`, and what a client means by a model and a language."""

import re
import time
from collections.abc import Sequence

from fastapi import APIRouter

from wordspan.bundles.bundle import Bundle
from wordspan.errors import OptionError
from wordspan.options import Options, parse_options
from wordspan.pool.service import Service
from wordspan.server.errors import RequestError

OPENAI_MODEL = re.compile(
    r"(whisper-1|gpt-(4o-)?(mini-|live-)?(transcribe|realtime))"
    r"(-(diarize|whisper|mini|preview|latest|[\d.-]+))*"
)


def served(service: Service, model: str | None) -> str:
    """OpenAI's own names mean the default, unless a model really goes by one."""
    is_theirs = model not in service.names and OPENAI_MODEL.fullmatch((model or "")[:100])
    return service.name(None if is_theirs else model)


def candidates(bundle: Bundle, language: str | None, languages: Sequence[str]) -> list[str]:
    """The codes that the speech may be in, of those that the model has."""
    codes, refusal = [], None
    for given in filter(None, [language, *languages]):
        try:
            codes.append(parse_options(bundle.manifest.languages, given).language)
        except OptionError as error:
            param = "language" if given == language else "languages"
            refusal = RequestError(400, str(error), param, "invalid_language_format")
            if given == language:
                raise refusal from None
    if refusal and not codes:
        raise refusal
    return list(dict.fromkeys(filter(None, codes)))


def options(languages: Sequence[str], keywords: Sequence[str]) -> Options:
    """A model that must be told its language is told the first of the candidates."""
    return parse_options(languages, next(iter(languages), None), keywords=keywords)


def router(service: Service) -> APIRouter:
    routes, started = APIRouter(), int(time.time())

    def describe(name: str) -> dict[str, str | int]:
        return {"id": name, "object": "model", "created": started, "owned_by": "wordspan"}

    @routes.get("/v1/models")
    async def list_models() -> dict[str, object]:
        """The served models. The first is the default."""
        return {"object": "list", "data": list(map(describe, service.names))}

    @routes.get("/v1/models/{id:path}")
    async def retrieve_model(id: str) -> dict[str, str | int]:
        """A served model. OpenAI's own names give the default."""
        return describe(served(service, id))

    return routes
