"""What a generated client, and a reader of /docs, get."""

import pytest

from support.browser import CHROMIUM, chromium


@pytest.fixture(scope="module")
def paths(server):
    document = server.client.get("/openapi.json").json()
    assert document["components"]["securitySchemes"]["bearer"]["scheme"] == "bearer"
    return document["paths"]


def test_operations_have_plain_names_and_say_whether_they_need_the_key(paths):
    operations = {o["operationId"]: o["security"] for path in paths.values() for o in path.values()}
    with_key = "transcribe align audio subtitles create_transcription list_models retrieve_model"
    with_key += " create_translation silence asr detect_language"
    with_key += " create_job list_jobs retrieve_job job_result delete_job"
    assert operations == {name: [{"bearer": []}] for name in with_key.split()} | {
        name: [] for name in ("health", "ready", "metrics")
    }


def test_openais_route_declares_each_kind_of_answer(paths):
    content = paths["/v1/audio/transcriptions"]["post"]["responses"]["200"]["content"]
    names = [kind["$ref"].split("/")[-1] for kind in content["application/json"]["schema"]["anyOf"]]
    assert names == ["Transcription", "VerboseTranscription", "DiarizedTranscription"]
    assert {"text/plain", "text/event-stream"} < set(content)


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_reference_needs_no_internet(server):
    base, asked = f"http://127.0.0.1:{server.port}/", []
    with chromium() as browser:
        page = browser.new_page()
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{base}docs")
        page.get_by_text("/v1/audio/transcriptions").first.wait_for()
    assert [url for url in asked if not url.startswith((base, "data:"))] == []
