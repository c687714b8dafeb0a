"""`POST /silence`."""

import tempfile
from contextlib import AsyncExitStack
from typing import Annotated

from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse
from pydantic import Field

from wordspan.audio.encode import ENCODINGS
from wordspan.editing.edits import Edits
from wordspan.errors import one_of
from wordspan.option_set import OptionSet
from wordspan.options import Options
from wordspan.server.downloads import FileDownload
from wordspan.server.errors import error_responses
from wordspan.server.fields import AUDIO, Fields, form_content
from wordspan.server.routes.subtitles import hidden_headers
from wordspan.server.uploads import UploadReceiver, needing_disk
from wordspan.serving.offloaded import Silencing
from wordspan.serving.service import Service

MEDIA_TYPES = {"mp3": "audio/mpeg", "m4a": "audio/mp4", "opus": "audio/ogg"}


class SilenceOptions(OptionSet):
    transcript: str
    """The recording's answer, as JSON. It may be a file."""
    audio_format: Annotated[str, Field(json_schema_extra={"enum": [*ENCODINGS]})] = "wav"


FIELDS = SilenceOptions.schemas() | {"hide": Edits.schemas()["hide"]}
FIELDS["track"] = Options.schemas()["track"]
REQUEST = {"requestBody": {"required": True, "content": form_content(FIELDS, "transcript")}}


def add_routes(api: FastAPI, service: Service, uploads: UploadReceiver) -> None:
    @api.post(
        "/silence",
        response_class=StreamingResponse,
        responses={200: {"content": {"audio/wav": {"schema": AUDIO}}}} | error_responses(),
        openapi_extra=REQUEST,
    )
    async def silence(request: Request) -> StreamingResponse:
        """A recording with its transcript's `[hidden]` words, and those to `hide`, silenced."""
        admission = uploads.admission
        async with AsyncExitStack() as stack:
            place = await stack.enter_async_context(admission.admit(admission.downloads, request))
            with needing_disk():
                file = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            async with uploads.receive(request) as upload:
                fields = Fields(upload.fields, FIELDS)
                wanted, track = fields.parse(SilenceOptions), fields.parse(Options).track
                suffix = one_of("audio_format", wanted.audio_format.lower(), list(ENCODINGS))
                task = Silencing(wanted.transcript, fields.parse(Edits), suffix, track)
                with needing_disk():
                    counts = await service.silence(task, upload.file, file)
            media_type = MEDIA_TYPES.get(suffix, f"audio/{suffix}")
            return FileDownload(file, media_type, place, stack.pop_all(), hidden_headers(counts))
