"""`GET /v1/models`, and what a client means by a model and a language."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from fastapi import FastAPI
from pydantic import BaseModel

from wordspan.bundles.bundle import Bundle
from wordspan.errors import OptionError
from wordspan.keywords.prompt import prompt_keywords
from wordspan.options import MAX_KEYWORDS, Options, parse_options
from wordspan.server.errors import RequestError
from wordspan.serving.service import Service

OPENAI_MODEL = re.compile(
    r"(whisper-1|gpt-(4o-)?(mini-|live-)?(transcribe|realtime))"
    r"(-(diarize|whisper|mini|preview|latest|[\d.-]+))*"
)


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "wordspan"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


def own_name(service: Service, model: str | None) -> str | None:
    """OpenAI's own names count as none, unless a model really goes by one."""
    is_theirs = model not in service.names and OPENAI_MODEL.fullmatch((model or "")[:100])
    return None if is_theirs else model


def read_options(
    service: Service,
    model: str | None,
    language: str | None,
    languages: Sequence[str],
    keywords: Sequence[str],
    prompt: str | None,
) -> tuple[Bundle, Options]:
    """A model that must be told its language is told the first of those that it has."""
    bundle = service.bundle(own_name(service, model), [language, *languages])
    codes = _language_codes(bundle, language, languages)
    room = max(MAX_KEYWORDS - len(keywords), 0)
    keywords = [*keywords, *prompt_keywords(prompt or "")[:room]]
    options = parse_options(codes, next(iter(codes), None), keywords=keywords)
    return bundle, replace(options, languages=codes)


def _language_codes(
    bundle: Bundle, language: str | None, languages: Sequence[str]
) -> tuple[str, ...]:
    codes, refusal = [], None
    for given in filter(None, [language, *languages]):
        try:
            codes.append(parse_options(bundle.languages, given).language)
        except OptionError as error:
            param = "language" if given == language else "languages"
            refusal = RequestError(400, str(error), param, "invalid_language_format")
            if given == language:
                raise refusal from None
    if refusal and not codes:
        raise refusal
    return tuple(dict.fromkeys(filter(None, codes)))


def add_routes(api: FastAPI, service: Service) -> None:
    started = int(time.time())

    @api.get("/v1/models")
    async def list_models() -> ModelList:
        """The served models. The first is the default."""
        return ModelList(data=[Model(id=name, created=started) for name in service.names])

    @api.get("/v1/models/{id:path}")
    async def retrieve_model(id: str) -> Model:
        """A served model. OpenAI's own names give the default."""
        return Model(id=service.name(own_name(service, id)), created=started)
