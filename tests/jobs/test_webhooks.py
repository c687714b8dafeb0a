import base64
import time

import pytest
from standardwebhooks.webhooks import Webhook

from support.jobs import get, post, receiver, submit
from support.servers import refusal, running_server, wait_for
from wordspan.audio.sample import PATH
from wordspan.errors import OptionError
from wordspan.jobs.webhooks import is_allowed
from wordspan.settings import read_settings

CLIP = PATH.read_bytes()
SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/hooks",
        "https://example.com/hooks/a/b?token=../x",
        "HTTPS://Example.COM:443/hooks/",
        "https://example.com/other/../hooks/a%20b",
    ],
)
def test_a_url_under_a_prefix_is_allowed(url):
    assert is_allowed(url, ["http://example.org", "https://example.com/hooks/"])


@pytest.mark.parametrize(
    "url",
    [
        "http://example.com/hooks",
        "https://example.com:8443/hooks",
        "https://example.com.example.org/hooks",
        "https://example.com@example.org/hooks",
        "https://user@example.com/hooks",
        "https://example.org#@example.com/hooks",
        "https://example.com/hooks-admin",
        "https://example.com/hooks%2Fa",
        "https://example.com/hooks/../admin",
        "https://example.com/hooks/%2e%2e/admin",
        "https://example.com/hooks/%252e%252e/admin",
        "https://example.com/hooks/..;/admin",
        "https://example.com/hooks/..%2Fadmin",
        "https://example.com/hooks/..\\admin",
        "https://example.com/hooks/\r\nHost: a",
        "https://example.com/?/hooks",
        "https://[/hooks",
        "/hooks",
    ],
)
def test_any_other_is_not(url):
    assert not is_allowed(url, ["https://example.com/hooks"])


@pytest.mark.parametrize(
    "flags",
    [
        {"webhook_allow": ["example.com"]},
        {"webhook_secret": "whsec_hunter2!"},
        {"jobs_database": "mysql://user:hunter2@host/jobs"},
    ],
)
def test_a_wrong_setting_is_refused_and_a_secret_not_shown(flags):
    with pytest.raises(OptionError) as refused:
        read_settings(**flags)
    assert refused.value.option in flags
    assert "hunter2" not in str(refused.value)


def test_a_webhook_is_signed_holds_the_job_and_follows_no_redirect(toy):
    with receiver(lambda count: 307 if count == 1 else 200) as (address, received):
        flags = "--webhook-allow", f"{address}/hooks", "--webhook-secret", SECRET
        with running_server("--model", toy, "--workers", 1, *flags) as server:
            refusal(post(server, CLIP, webhook_url=f"{address}/other"), 400)
            done = submit(server, CLIP, webhook_url=f"{address}/hooks/a")
            wait_for(lambda: len(received) == 2, 60)
            failed = submit(server, b"no audio", webhook_url=f"{address}/hooks/b")
            wait_for(lambda: len(received) == 3, 60)
            jobs = [get(server, job_id) for job_id in (done, done, failed)]
            assert address not in server.log
    assert [path for path, _, _ in received] == ["/hooks/a", "/hooks/a", "/hooks/b"]
    assert [Webhook(SECRET).verify(body, headers) for _, headers, body in received] == jobs
    first, second, third = (headers["webhook-id"] for _, headers, _ in received)
    assert first == second != third


@pytest.mark.slow
def test_a_webhook_is_tried_again_after_a_crash_until_its_job_is_deleted(toy, tmp_path):
    with receiver(lambda count: 500) as (address, received):
        flags = "--model", toy, "--workers", 1, "--data-dir", tmp_path, "--webhook-allow", address
        with running_server(*flags) as first:
            job_id = submit(first, CLIP, webhook_url=address)
            wait_for(lambda: received, 60)
            first.process.kill()
        before = len(received)
        with running_server(*flags) as second:
            wait_for(lambda: len(received) > before, 60)
            second.client.delete(f"/jobs/{job_id}")
            count = len(received)
            time.sleep(9)
            assert len(received) == count
    verifier = Webhook((tmp_path / "webhook-secret").read_text())
    assert {verifier.verify(body, headers)["id"] for _, headers, body in received} == {job_id}
    assert len({headers["webhook-id"] for _, headers, _ in received}) == 1
