"""The HTTP application."""

from functools import partial

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Match
from starlette.types import ASGIApp, Scope

from wordspan import __version__
from wordspan.pool.service import Service
from wordspan.server import align, errors, metrics, page, probes, stream, subtitles, transcribe
from wordspan.server.access import Guard, check_key, check_site
from wordspan.server.admission import Admission
from wordspan.server.journal import ID_HEADER, Journal
from wordspan.server.openai import models, realtime, transcriptions
from wordspan.server.uploads import Intake
from wordspan.settings import Settings


def create_app(
    settings: Settings,
    service: Service,
    admission: Admission,
    counts: metrics.Metrics,
    *,
    is_loopback: bool,
) -> ASGIApp:
    intake = Intake(admission, settings)
    routers = [
        transcribe.router(service, intake),
        align.router(service, intake),
        subtitles.router(admission, settings.stall_s),
        stream.router(service, admission),
        transcriptions.router(service, intake),
        realtime.router(service, admission),
        models.router(service),
        probes.router(service, admission),
        metrics.router(counts),
        page.router(),
    ]
    api = FastAPI(
        title="Wordspan",
        summary="Every word, with the samples in which it was said and a confidence.",
        version=__version__,
        redoc_url=None,
        routes=[route for router in routers for route in router.routes],
    )
    errors.install(api)
    return Journal(_guarded(api, settings, is_loopback), counts, partial(_route_of, api))


def _guarded(app: ASGIApp, settings: Settings, is_loopback: bool) -> ASGIApp:
    """From the inside out. A browser's preflight carries no key, so it is answered before that."""
    if settings.api_key:
        app = Guard(app, partial(check_key, settings.api_key.get_secret_value()))
    if settings.allow_origin:
        app = CORSMiddleware(
            app,
            allow_origins=settings.allow_origin,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=[ID_HEADER, "retry-after"],
        )
    return Guard(app, partial(check_site, settings, is_loopback))


def _route_of(api: FastAPI, scope: Scope) -> str:
    """A template, so that no client can add a series to the metrics."""
    matches = (route for route in api.routes if route.matches(scope)[0] != Match.NONE)
    return str(getattr(next(matches, None), "path_format", "other"))
