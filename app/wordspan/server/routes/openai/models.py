"""`GET /v1/models`, and what a client means by a model and a language."""

import re
import time
from collections.abc import Sequence
from typing import Literal

from fastapi import FastAPI
from pydantic import BaseModel

from wordspan.bundles.bundle import Bundle
from wordspan.errors import OptionError
from wordspan.keywords.prompt import prompt_keywords
from wordspan.option_set import OptionSet
from wordspan.options import MAX_KEYWORDS, Options
from wordspan.pipeline.language import require_language
from wordspan.server.errors import RequestError
from wordspan.server.uploads import Upload
from wordspan.serving.service import RecordingRequest, Service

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


class OpenAIOptions(OptionSet):
    """What OpenAI's protocols say in their own way."""

    model: str | None = None
    """A served model. OpenAI's own names mean the default."""
    languages: tuple[str, ...] = ()
    """Those that the speech may be in. Of several, the answer names the one that fits its text."""
    prompt: str = ""
    """Its names and listed terms become keywords."""


def translate_options(
    service: Service, theirs: OpenAIOptions, options: Options
) -> tuple[Bundle, Options]:
    """A model that must be told its language is told the first of those that it has."""
    languages = [options.language, *theirs.languages]
    bundle = service.bundle(own_name(service, theirs.model), languages, options.task)
    codes = _languages_of(bundle, options, theirs.languages)
    room = MAX_KEYWORDS - len(options.keywords)
    changes = {
        "language": next(iter(codes), None),
        "languages": codes,
        "keywords": [*options.keywords, *prompt_keywords(theirs.prompt)[:room]],
    }
    return bundle, Options.parse(dict(options) | changes)


def to_recording(
    service: Service, theirs: OpenAIOptions, options: Options, upload: Upload
) -> RecordingRequest:
    bundle, options = translate_options(service, theirs, options)
    is_named = bool(own_name(service, theirs.model))
    return RecordingRequest(upload.file, bundle, options, upload.references, names_model=is_named)


def _languages_of(bundle: Bundle, options: Options, others: Sequence[str]) -> list[str]:
    """The model must have the request's `language`. Of the `others`, any one will do."""
    if refusal := _language_refusal(bundle, options, "language"):
        raise refusal
    codes, refusal = [options.language], None
    for other in (Options(language=given) for given in others):
        if lacking := _language_refusal(bundle, other, "languages"):
            refusal = lacking
        else:
            codes.append(other.language)
    known = list(dict.fromkeys(filter(None, codes)))
    if refusal and not known:
        raise refusal
    return known


def _language_refusal(bundle: Bundle, options: Options, param: str) -> RequestError | None:
    try:
        if options.language:
            require_language(bundle.spec, Options(language=options.language))
    except OptionError as error:
        return RequestError(400, str(error), param, "invalid_language_format")
    return None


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
