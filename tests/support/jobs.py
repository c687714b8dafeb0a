"""Clients of `/jobs`, and the servers that they need beside ours."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

from support.media import sndfile, speech
from support.servers import wait_for

PLACES = [f"{sys.prefix}/validators/bin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
INITDB = shutil.which("initdb", path=os.pathsep.join([*os.get_exec_path(), *PLACES[::-1]]))


def in_windows(count, seed=0):
    """Long silences part the clips, each of which is at its own level."""
    gains = np.random.default_rng(seed).uniform(0.3, 1, count)
    return sndfile(np.concatenate([np.pad(gain * speech(), (0, 80_000)) for gain in gains]))


def post(server, audio, key=None, name="talk.wav", **fields):
    headers = {"Idempotency-Key": key} if key else {}
    return server.client.post("/jobs", files={"file": (name, audio)}, data=fields, headers=headers)


def submit(server, audio, **fields):
    reply = post(server, audio, **fields)
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def get(server, job_id):
    return server.client.get(f"/jobs/{job_id}").raise_for_status().json()


def ended(server, job_id):
    wait_for(lambda: get(server, job_id)["status"] in ("done", "failed"), 300)
    return get(server, job_id)


def result(server, job_id, **query):
    assert (job := ended(server, job_id))["status"] == "done", job
    return server.client.get(f"/jobs/{job_id}/result", params=query).raise_for_status().content


def direct(server, audio, route="/transcribe", **fields):
    return server.client.post(route, files={"file": audio}, data=fields).raise_for_status().content


def listed(server, **query):
    return server.client.get("/jobs", params=query).raise_for_status().json()


@contextmanager
def receiver(status_for):
    """Yields its address, and a list of the path, headers and body of each request so far."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            received.append((self.path, dict(self.headers), body))
            self.send_response(status_for(len(received)))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


@contextmanager
def postgres():
    """Yields its URL. It refuses to run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())

        def run(program, *args):
            command = [Path(INITDB).resolve().with_name(program), "-D", f"{folder}/data", *args]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=wordspan", "--auth=trust", "--no-sync", "--encoding=UTF8")
        run("pg_ctl", "start", "--wait", "-o", f"-p {port} -k {folder} -h 127.0.0.1")
        try:
            yield f"postgresql://wordspan@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
