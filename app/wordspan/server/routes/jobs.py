"""`/jobs`."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.requests import HTTPConnection

from wordspan.errors import OptionError
from wordspan.formats.layout import Layout
from wordspan.formats.registry import FORMATS
from wordspan.formats.transcript import Transcript
from wordspan.jobs import webhooks
from wordspan.jobs.folder import JobFolder
from wordspan.jobs.manager import JobManager
from wordspan.jobs.records import Job, Record, Status, Task
from wordspan.jobs.store import Submission
from wordspan.option_set import OptionSet
from wordspan.options import Options
from wordspan.server.errors import ErrorBody, RequestError, error_responses
from wordspan.server.fields import AUDIO, Fields, form_content, in_query
from wordspan.server.routes import transcribe
from wordspan.server.routes.subtitles import converted_response
from wordspan.server.routes.transcribe import OTHER_CONTENT, Output, RouteOptions
from wordspan.server.uploads import Upload, UploadReceiver
from wordspan.serving.offloaded import convert_saved

KEY_HEADER = "Idempotency-Key"


class JobOptions(OptionSet):
    webhook_url: str | None = None
    """Gets the job when it has ended. It must lie under a --webhook-allow."""


class ListOptions(OptionSet):
    limit: int = Field(default=20, ge=1, le=1000)
    after: str | None = Field(default=None, pattern=r"^\w{1,100}$")
    """The id of the last job of the page before."""
    status: Status | None = None


class JobList(BaseModel):
    data: list[Job]
    has_more: bool


def _error(description: str) -> dict[str, Any]:
    return {"model": ErrorBody, "description": description}


FIELDS = transcribe.ALIGN_FIELDS | transcribe.TRANSCRIBE_FIELDS | JobOptions.schemas()
RESULT_FIELDS, LIST_FIELDS = Output.schemas() | Layout.schemas(), ListOptions.schemas()
CREATE_REQUEST = {
    "parameters": [{"name": KEY_HEADER, "in": "header", "schema": {"type": "string"}}],
    "requestBody": {
        "required": True,
        "content": form_content(FIELDS) | {"application/octet-stream": {"schema": AUDIO}},
    },
}
UNKNOWN: dict[int | str, dict[str, Any]] = {404: _error("No such job")}


def add_routes(
    api: FastAPI,
    jobs: JobManager,
    uploads: UploadReceiver,
    may_list: Callable[[HTTPConnection], bool],
) -> None:
    admission = uploads.admission

    @api.post(
        "/jobs",
        status_code=202,
        response_model=Job,
        responses=error_responses() | {409: _error("The key was used for something else")},
        openapi_extra=CREATE_REQUEST,
    )
    async def create_job(request: Request) -> Response:
        """Store what `/transcribe` takes, or with `text` what `/align` takes, to be done later."""
        given_key = request.headers.get(KEY_HEADER)
        key = hashlib.sha256(given_key.encode()).hexdigest() if given_key else None
        await jobs.require_room(int(request.headers.get("content-length", 0)), key)
        async with uploads.receive(request, slots=admission.job_uploads) as upload:
            job = await jobs.add(await _submission(upload, key, uploads))
        return JSONResponse(job.to_json(), 202, {"Location": f"/jobs/{job.id}"})

    @api.get(
        "/jobs",
        response_model=JobList,
        responses={403: _error("No key is set, and the caller is not on this machine")},
        openapi_extra={"parameters": in_query(LIST_FIELDS)},
    )
    async def list_jobs(request: Request) -> Response:
        """The newest first."""
        if not may_list(request):
            message = (
                "Without --api-key, jobs are listed only to a caller on the server's loopback."
            )
            raise RequestError(403, message, code="key_needed")
        wanted = Fields(request.query_params.multi_items(), LIST_FIELDS).parse(ListOptions)
        found = await jobs.page(wanted.status, wanted.after, wanted.limit + 1)
        data = [job.to_json() for job in found[: wanted.limit]]
        return JSONResponse({"data": data, "has_more": len(found) > wanted.limit})

    @api.get("/jobs/{id}", response_model=Job, responses=UNKNOWN)
    async def retrieve_job(id: str) -> Response:
        """Its status, and how far it has come."""
        return JSONResponse((await jobs.get(id)).to_json())

    @api.get(
        "/jobs/{id}/result",
        response_model=Transcript,
        responses=UNKNOWN | {200: {"content": OTHER_CONTENT}, 409: _error("It is not done")},
        openapi_extra={"parameters": in_query(RESULT_FIELDS)},
    )
    async def job_result(id: str, request: Request) -> Response:
        """The answer, in any format. The default is the one that the job was created with."""
        fields = Fields(request.query_params.multi_items(), RESULT_FIELDS)
        record = await jobs.read(id, JobFolder.record)
        name = Output.parse({"format": record.format} | fields.given(Output)).format
        layout, form = Layout.parse(record.layout | fields.given(Layout)), FORMATS[name]
        _require_done(await jobs.get(id))
        if not form.write:
            return Response(await jobs.read(id, JobFolder.answer), media_type=form.content_type)
        async with admission.admit(admission.downloads, request):
            answer = await jobs.read(id, JobFolder.answer)
            convert = partial(convert_saved, answer, name, layout.titled(record.file))
            return converted_response(await admission.service.offload(convert), name)

    @api.delete("/jobs/{id}", status_code=204, response_class=Response, responses=UNKNOWN)
    async def delete_job(id: str) -> None:
        """Stop it, and remove all that was stored of it."""
        await jobs.remove(id)


async def _submission(upload: Upload, key: str | None, uploads: UploadReceiver) -> Submission:
    """Refuses whatever is wrong, but for the audio."""
    service, fields = uploads.admission.service, Fields(upload.fields, FIELDS)
    options, wanted, layout = (
        fields.parse(Options),
        fields.parse(RouteOptions),
        fields.parse(Layout),
    )
    if wanted.stream:
        raise OptionError("A job has no stream. GET /jobs/{id} gives its progress.", "stream")
    if webhook_url := fields.parse(JobOptions).webhook_url:
        webhooks.check_url(webhook_url, uploads.settings.webhook_allow)
    text = wanted.text if fields.given(RouteOptions).get("text") else None
    to_request = transcribe.to_transcribe if text is None else transcribe.to_align
    await service.check(request := to_request(service, upload, options, wanted), text)
    record = Record(
        file=upload.name,
        model=request.bundle.name,
        names_model=request.names_model,
        format=wanted.format,
        layout=layout.model_dump(exclude_defaults=True),
        webhook_url=webhook_url,
        key=key,
    )
    chosen = [part.model_dump(exclude_defaults=True) for part in (options, wanted, layout)]
    clips = [upload.file, *upload.references]
    return Submission(record, Task(options.model_dump(), text), clips, [*chosen, webhook_url])


def _require_done(job: Job) -> None:
    if job.error:
        raise RequestError(409, f"The job has failed. {job.error['message']}", code="job_failed")
    if job.status != "done":
        raise RequestError(409, f"The job is still {job.status}.", code="job_not_done")
