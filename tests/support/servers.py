"""The real command, in a process of its own."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

COMMAND = (sys.executable, "-m", "wordspan")
HAPROXY = shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin")


def python_path(*folders):
    """A `PYTHONPATH` with these folders before those that it has."""
    paths = [*map(str, folders), os.environ.get("PYTHONPATH")]
    return os.pathsep.join(filter(None, paths))


def run_cli(*args, stdin=b"", env=None, command=COMMAND, cwd=None):
    done = subprocess.run(
        [*command, *map(str, args)],
        input=stdin,
        capture_output=True,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=1200,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def build_for_core_ml(model, out, *flags):
    done = run_cli("build", model, "--target", "coreml", "--out", out, *flags)
    assert done.returncode == 0, done.stderr
    return out


def wait_for(condition, timeout_s=600):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} never held"
        time.sleep(0.02)
    return result


@dataclass
class Server:
    process: subprocess.Popen
    client: httpx.Client
    log_path: Path

    @property
    def log(self):
        return self.log_path.read_text()

    def transcribe(self, audio, **options):
        reply = self.client.post("/transcribe", content=audio, params=options)
        assert reply.status_code == 200, reply.text
        return reply.json()

    @property
    def port(self):
        return self.client.base_url.port

    @property
    def wyoming_port(self):
        return int(re.search(r"Wyoming is on \S+:(\d+)", self.log)[1])

    def connect(self, path, **options):
        """A WebSocket. A test may send all before it reads, and a ping would wait behind that."""
        options = {"ping_interval": None} | options
        return connect(f"ws://127.0.0.1:{self.port}{path}", proxy=None, max_queue=None, **options)

    def workers(self):
        return self.client.get("/ready").json()["workers"]

    def wait_for_all_workers(self):
        """The server is ready with its first."""
        wait_for(lambda: all(worker["state"] in ("ready", "busy") for worker in self.workers()))

    def wait_until_busy(self):
        wait_for(lambda: any(worker["state"] == "busy" for worker in self.workers()))

    @contextmanager
    def paused(self):
        process = psutil.Process(self.process.pid)
        process.suspend()
        try:
            yield
        finally:
            process.resume()

    @contextmanager
    def paused_workers(self):
        self.wait_for_all_workers()
        workers = [psutil.Process(worker["pid"]) for worker in self.workers()]
        for worker in workers:
            worker.suspend()
        try:
            yield workers
        finally:
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.resume()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and s.labels == labels)

    def is_ready(self):
        status = self.client.get("/ready").json()["status"]
        assert status != "failed", self.log
        return status == "ready"


@contextmanager
def running_server(*flags, env=None, ready=True, command=COMMAND):
    with tempfile.NamedTemporaryFile() as log, tempfile.TemporaryDirectory() as own:
        args = [*command, "serve", "--port", "0", *map(str, flags)]
        env = os.environ | {"WORDSPAN_DATA_DIR": f"{own}/data"} | (env or {})
        process = subprocess.Popen(args, stderr=log, env=env)
        log_path = Path(log.name)

        def address():
            assert process.poll() is None, log_path.read_text()
            return re.search(r"Listening on (\S+)\n", log_path.read_text())

        try:
            with httpx.Client(
                base_url=wait_for(address)[1], timeout=600, trust_env=False
            ) as client:
                server = Server(process, client, log_path)
                if ready:
                    wait_for(server.is_ready)
                yield server
        finally:
            process.terminate()
            process.wait(60)


@contextmanager
def half_sent(server, body, length, headers="", path="/transcribe"):
    """A request whose body may be shorter than it claims."""
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
        client.sendall(f"{head}{headers}\r\n".encode() + body)
        yield client


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def refusal(reply, status):
    assert reply.status_code == status, reply.text
    assert list(reply.json()["error"]) == ["message", "type", "param", "code"]
    return reply.json()["error"]


@contextmanager
def haproxy(replicas):
    """With the configuration in `deploy/`. Yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    ports = (replica.port for replica in replicas)
    config = (Path(__file__).parents[2] / "deploy/haproxy.cfg").read_text()
    config = config.replace("bind :8080", f"bind {address}")
    config = re.sub(r"192\.0\.2\.\d+:8000", lambda _: f"127.0.0.1:{next(ports)}", config)

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}/ready", trust_env=False).is_success

    with tempfile.NamedTemporaryFile("w") as file:
        print(config, file=file, flush=True)
        with subprocess.Popen([HAPROXY, "-db", "-f", file.name], stdout=subprocess.DEVNULL) as it:
            try:
                wait_for(is_up, 30)
                yield f"http://{address}"
            finally:
                it.terminate()


def on_a_mac(log, **settings):
    """The environment in which `support.fake_coreml` plays Core ML, and writes to `log`."""
    support = Path(__file__).parent
    log.touch()
    return {
        "PYTHONPATH": python_path(support / "mac", support.parent),
        "PATH": f"{support / 'mac' / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "STAND_IN_LOG": str(log),
    } | {f"STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}
