"""Record a server's answers, to show that a change leaves them as they were.

    .venv/bin/python scripts/record_answers.py before/ *.flac    # and again after the change
    diff -r before after

Each file goes to every served model: through `/transcribe` with each option, `/align`, OpenAI's
formats, `/stream` and Realtime. Only partials and ids are left out, since they vary by design.
"""

import argparse
import base64
import json
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import httpx
import numpy as np
import soxr
from websockets.sync.client import connect

from wordspan import AudioError
from wordspan.audio.source import open_recording

OPENAI = "/v1/audio/transcriptions"
KEYWORDS = ["LibriVox", "Oscar Wilde", "SEVEN", "Of The"]
GRANULARITIES = {"timestamp_granularities[]": ["word", "segment"]}
UPLOADS = {
    "frames": ("/transcribe", {"spans": "frames"}),
    "split": ("/transcribe", {"channels": "split"}),
    "language": ("/transcribe", {"language": "fr"}),
    "keywords": ("/transcribe", {"keywords": KEYWORDS}),
    "unpunctuated": ("/transcribe", {"punctuation": "false"}),
    "written": ("/transcribe", {"numbers": "digits", "fillers": "false"}),
    "speakers": ("/transcribe", {"speakers": "auto"}),
    "events": ("/transcribe", {"stream": "true"}),
    "openai-json": (OPENAI, {"include[]": "logprobs", "languages[]": ["fr", "en"]}),
    "openai-verbose": (OPENAI, {"response_format": "verbose_json"} | GRANULARITIES),
    "openai-events": (OPENAI, {"stream": "true", "include[]": "logprobs"}),
    **{f"openai-{name}": (OPENAI, {"response_format": name}) for name in ("text", "srt", "vtt")},
}
UNSPOKEN = "In 1984 — nobody ever said this sentence."


def uploads(client: httpx.Client, model: str, path: Path) -> Iterator[tuple[str, str]]:
    def post(route: str, fields: dict[str, object]) -> httpx.Response:
        return client.post(route, files={"file": path.read_bytes()}, data={"model": model} | fields)

    plain = post("/transcribe", {})
    yield "plain", plain.text
    for name, request in UPLOADS.items():
        yield name, post(*request).text
    text = plain.json().get("text", "")
    yield "align", post("/align", {"text": text}).text
    edited = f"{UNSPOKEN} {text[len(text) // 4 :].replace('e', 'a', 5)}"
    yield "align-edited", post("/align", {"text": edited, "stream": "true"}).text
    yield "align-frames", post("/align", {"text": edited, "spans": "frames"}).text
    yield "subtitles", client.post("/subtitles", content=plain.content).text


def streams(url: str, model: str, path: Path) -> Iterator[tuple[str, str]]:
    try:
        with open_recording(path) as recording:
            mono = np.concatenate(list(recording.blocks)).mean(axis=1)
    except AudioError:
        return
    samples = soxr.resample(mono, recording.sample_rate, 24_000).clip(-1, 1)
    pcm = np.rint(samples * 32767).astype("<i2").tobytes()
    pieces = [pcm[start : start + 48_000] for start in range(0, len(pcm), 48_000)]
    options = {"proxy": None, "max_queue": None, "max_size": None, "ping_timeout": None}
    url = url.replace("http", "ws", 1)
    query = urlencode({"model": model, "sample_rate": 24_000})
    with connect(f"{url}/stream?{query}", **options) as socket:
        for message in (*pieces, '{"type": "end"}'):
            socket.send(message)
        yield "stream", "\n".join(m for m in socket if json.loads(m)["type"] != "partial")
    with connect(f"{url}/v1/realtime?{urlencode({'model': model})}", **options) as socket:
        for event in realtime_events(pieces):
            socket.send(json.dumps(event))
        events = "\n".join(iter(lambda: until_cleared(socket.recv()), None))
        yield "realtime", re.sub(r"_[0-9a-f]{24}", "", events)


def realtime_events(pieces: list[bytes]) -> Iterator[dict[str, object]]:
    session = {"include": ["item.input_audio_transcription.logprobs"]}
    yield {"type": "session.update", "session": session}
    for piece in (*pieces, bytes(96_000)):
        yield {"type": "input_audio_buffer.append", "audio": base64.b64encode(piece).decode()}
    yield {"type": "input_audio_buffer.clear"}


def until_cleared(message: str | bytes) -> str | None:
    return None if json.loads(message)["type"].endswith("cleared") else str(message)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    args = parser.parse_args()
    with httpx.Client(base_url=args.url, timeout=None, trust_env=False) as client:
        for model in (served["id"] for served in client.get("/v1/models").json()["data"]):
            for path in args.files:
                folder = args.out / model / path.name
                folder.mkdir(parents=True)
                answers = *uploads(client, model, path), *streams(args.url, model, path)
                for name, answer in answers:
                    (folder / name).write_text(answer, "utf-8")


if __name__ == "__main__":
    main()
