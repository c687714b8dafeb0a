"""`GET /`: the web page."""

from fastapi import APIRouter


def router() -> APIRouter:
    return APIRouter()
