"""`deploy/` passes its validators, and agrees with the server on what they can't see."""

import json
import os
import plistlib
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from support.media import sndfile, speech
from support.servers import HAPROXY, haproxy, running_server, wait_for
from wordspan.settings import ENV_PREFIX, Settings

DEPLOY = Path(__file__).parents[1] / "deploy"
MANUAL = DEPLOY.parent / "docs" / "deploy.md"
OWN_PROGRAMS = [str(Path(sys.executable).parent), f"{sys.prefix}/validators/bin"]
PROGRAMS = os.pathsep.join([*OWN_PROGRAMS, *os.get_exec_path(), "/usr/sbin"])


def validate(program, *args, env=None):
    path = shutil.which(program, path=PROGRAMS) or pytest.skip(f"{program} is not installed")
    done = subprocess.run(
        [path, *args], cwd=DEPLOY, env=os.environ | (env or {}), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def read(name):
    return (DEPLOY / name).read_text()


def number(pattern, name):
    (found,) = re.findall(pattern, read(name))
    return int(found)


def mentioned(pattern):
    """What `pattern` matches in `deploy/` and its manual, comments included."""
    files = [*filter(Path.is_file, DEPLOY.rglob("[!.]*")), MANUAL]
    found = {match for file in files for match in re.findall(pattern, file.read_text())}
    assert found
    return found


def default(setting):
    return Settings.model_fields[setting].default


@pytest.fixture
def agent():
    return plistlib.loads(read("local.wordspan.plist").encode())


@pytest.fixture
def pod():
    return yaml.safe_load(read("kubernetes/deployment.yaml"))["spec"]["template"]["spec"]


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "wordspan.service"  # The program that it starts has to exist.
    unit.write_text(read(unit.name).replace("/opt/wordspan/bin/wordspan", sys.executable))
    report = validate("systemd-analyze", "verify", unit).stderr
    assert unit.name not in report  # A misspelt setting is only a warning.


@pytest.mark.slow
def test_compose_accepts_its_file():
    done = validate("docker-compose", "config", env={"WORDSPAN_API_KEY": "key"})
    build = yaml.safe_load(done.stdout)["services"]["wordspan"]["build"]
    assert Path(build["context"], build["dockerfile"]).samefile(DEPLOY / "Dockerfile")


@pytest.mark.slow
def test_kustomize_renders_every_manifest():
    rendered = yaml.safe_load_all(validate("kustomize", "build", "kubernetes").stdout)
    written = [yaml.safe_load(file.read_text()) for file in DEPLOY.glob("kubernetes/*.yaml")]
    assert {m["kind"] for m in rendered} == {m["kind"] for m in written} - {"Kustomization"}


@pytest.mark.slow
def test_with_postgres_pods_keep_their_executor_ids(tmp_path):
    (manifests := tmp_path / "all.yaml").write_text(
        validate("kustomize", "build", "kubernetes-postgres").stdout
    )
    by_kind = {m["kind"]: m["spec"] for m in yaml.safe_load_all(manifests.read_text())}
    [container] = by_kind["StatefulSet"]["template"]["spec"]["containers"]
    sources = {variable["name"]: variable["valueFrom"] for variable in container["env"]}
    assert sources["WORDSPAN_EXECUTOR_ID"] == {"fieldRef": {"fieldPath": "metadata.name"}}
    assert by_kind["HorizontalPodAutoscaler"]["scaleTargetRef"]["kind"] == "StatefulSet"
    assert " passed " in validate("kubernetes-validate", "--strict", manifests).stdout


@pytest.mark.slow
def test_the_manifests_fit_the_schemas():
    manifests = set(DEPLOY.glob("kubernetes/*.yaml")) - {DEPLOY / "kubernetes/kustomization.yaml"}
    report = validate("kubernetes-validate", "--strict", *manifests).stdout
    assert report.count(" passed ") == len(manifests)  # An unknown kind is only a warning.


def test_haproxy_accepts_its_configuration():
    validate("haproxy", "-c", "-f", "haproxy.cfg")


def test_the_alerts_fire_when_they_should():
    validate("promtool", "check", "rules", "prometheus/alerts.yaml")
    validate("promtool", "test", "rules", "prometheus/alerts.test.yaml")


def test_the_agent_becomes_the_server_and_keeps_its_log(agent, tmp_path):
    home = tmp_path / "a home"
    program, log = home / ".wordspan/bin/wordspan", home / "Library/Logs/wordspan.log"
    program.parent.mkdir(parents=True)
    log.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\necho $$ "$@" >&2\n')
    program.chmod(0o755)
    process = subprocess.Popen(agent["ProgramArguments"], env={"HOME": str(home)})
    assert process.wait() == 0
    assert log.read_text() == f"{process.pid} serve\n"


def test_the_flags_and_variables_exist():
    flags = mentioned(r"(?:`|than )--([a-z-]+)")  # Other programs' flags are in whole commands.
    variables = mentioned(ENV_PREFIX + r"([A-Z_]+)") - {"CACHE"}  # It has no flag.
    names = {name.lower().replace("-", "_") for name in flags | variables}
    assert names <= set(Settings.model_fields)


def test_the_routes_exist(server):
    routes = mentioned(r"(?:path: (?!/spec|/kind)|GET |:8000)(/[\w/]+)")
    assert routes <= set(server.client.get("/openapi.json").json()["paths"])


def test_the_metrics_exist(server):
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    assert mentioned(r"\bwordspan_\w+") <= {s.name for family in families for s in family.samples}


def test_every_grace_period_outlasts_the_drain(agent, pod):
    _, pre_stop_s = pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    drain_s = default("drain_s")
    assert agent["ExitTimeOut"] > drain_s
    assert number(r"TimeoutStopSec=(\d+)\n", "wordspan.service") > drain_s
    assert number(r"stop_grace_period: (\d+)s", "compose.yaml") > drain_s
    assert pod["terminationGracePeriodSeconds"] > int(pre_stop_s) + drain_s


def test_the_server_gives_up_on_a_stalled_upload_before_haproxy_does():
    assert number(r"timeout client (\d+)s", "haproxy.cfg") > default("stall_s")


def test_the_pod_agrees_with_the_server_and_the_image(pod):
    assert pod["enableServiceLinks"] is False  # They would overwrite the port.
    assert pod["containers"][0]["ports"] == [{"name": "http", "containerPort": default("port")}]
    mounts = {mount["mountPath"] for mount in pod["containers"][0]["volumeMounts"]}
    assert re.search(r"WORDSPAN_DATA_DIR=(\S+)", read("Dockerfile"))[1] in mounts
    assert pod["securityContext"]["fsGroup"] == number(r"USER \d+:(\d+)", "Dockerfile")


@pytest.mark.slow
@pytest.mark.parametrize("path", ["Dockerfile", "../Dockerfile.dev"])
def test_a_linter_accepts_the_dockerfile(path):
    assert validate("dockerfile-utils", "lint", path).stdout.strip() == ""


def test_the_images_health_check_ignores_proxies_and_follows_the_port(server):
    command = json.loads(
        re.search(r"HEALTHCHECK.*?(\[.*?\])\n", read("Dockerfile"), re.S)[1].replace("\\\n", "")
    )
    env = {"http_proxy": "http://127.0.0.1:9", "WORDSPAN_PORT": str(server.port)}
    assert subprocess.run([sys.executable, *command[1:]], env=env).returncode == 0


@pytest.mark.slow
@pytest.mark.skipif(not HAPROXY, reason="haproxy is not installed")
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_behind_haproxy_a_replica_may_stop_under_load(toy, stop):
    """After SIGTERM no request fails. After a crash, those that it held are told to come again."""
    clip, statuses = sndfile(speech(repeats=4)), []

    def post(url):
        until = time.monotonic() + 10
        while time.monotonic() < until:
            try:
                reply = httpx.post(f"{url}/transcribe", content=clip, timeout=60, trust_env=False)
                statuses.append(reply.status_code)
            except httpx.TransportError:  # HAProxy 2 hangs up on an upload whose replica is gone.
                statuses.append(503)

    replica = partial(running_server, "--model", toy, "--workers", 1, "--threads", 1)
    with replica() as stopped, replica() as kept, haproxy([stopped, kept]) as url:
        with ThreadPoolExecutor(8) as clients:
            running = [clients.submit(post, url) for _ in range(8)]
            wait_for(lambda: len(statuses) >= 20 and stopped.metric("wordspan_queue_depth"))
            stopped.process.send_signal(stop)
        assert [client.exception() for client in running] == [None] * 8
        assert stopped.process.wait(30) == (0 if stop == signal.SIGTERM else -stop)
    print(Counter(statuses))
    assert set(statuses) <= {200, 503}
    assert statuses.count(503) <= (0 if stop == signal.SIGTERM else 8)
