"""LiveKit's and Pipecat's own plugins. `make test-slow` gives them an environment of their own."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.live import open_stream, pcm
from support.media import speech
from support.servers import running_server, wait_for
from support.speech import SUPPORT, plain
from wordspan.audio.sample import TEXT

PYTHON = Path(f"{sys.prefix}-agents/bin/python")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PYTHON.exists(), reason=f"needs {PYTHON}")]


def start(client, server, tmp_path):
    (audio := tmp_path / "speech.pcm").write_bytes(pcm(speech(24_000)) + bytes(48_000))
    command = [PYTHON, "-P", SUPPORT / "agents.py", client, str(server.port), audio]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def heard(process):
    with process:
        return plain(" ".join(json.loads(process.communicate(timeout=120)[0])))


@pytest.mark.parametrize("client", ["livekit", "livekit_live", "pipecat", "pipecat_live"])
def test_a_plugin_gets_the_words(server, tmp_path, client):
    assert heard(start(client, server, tmp_path)) == plain(TEXT)


def test_livekit_comes_back_after_a_full_server_has_turned_it_away(tmp_path):
    with running_server("--max-streams", 1) as server, ExitStack() as other:
        holder = other.enter_context(open_stream(server))
        process = start("livekit_live", server, tmp_path)
        wait_for(lambda: holder.send(bytes(320)) or "/v1/realtime 429" in server.log, 60)
        other.close()
        assert heard(process) == plain(TEXT)
