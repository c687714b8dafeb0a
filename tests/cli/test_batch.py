"""A folder of recordings in one command, here and on servers."""

import json
import os
import socket
import subprocess

import pytest

from support.media import sndfile, speech
from support.servers import COMMAND, run_cli, running_server, wait_for
from wordspan.audio.sample import OTHER_VOICE, PATH, TEXT
from wordspan.cli.inputs import find_inputs

CLIP = sndfile(speech()[:20_000])


def filled(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"no audio" if "broken" in name else CLIP)
    return folder


def files_in(folder):
    return {str(path.relative_to(folder)): path for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "stems"),
    [
        (["in"], ["a/X.MP3", "a/x.wav", "b/x"]),
        (["in/a", "in/b/"], ["a/X.MP3", "a/x.wav", "b/x"]),
        (["in/a/x.wav", "in/b/x.wav", "-"], ["a/x", "b/x", "stdin"]),
    ],
)
def test_no_two_inputs_share_a_name(tmp_path, monkeypatch, arguments, stems):
    filled(tmp_path / "in", "a/x.wav", "a/X.MP3", "b/x.wav", "a/._x.wav", "a/x.srt", ".git/y.wav")
    monkeypatch.chdir(tmp_path)
    assert [str(each.stem) for each in find_inputs(arguments)] == stems


@pytest.mark.slow
def test_a_run_that_is_killed_resumes_and_does_each_file_once(toy, tmp_path):
    names = [f"{index % 7}/{index % 3}/{index}.wav" for index in range(199)]
    folder, out = filled(tmp_path / "in", *names, "5/broken.mp3"), tmp_path / "out"
    args = "transcribe", folder, "--model", toy, "--format", "srt", "--format", "json"
    args += "--output-dir", out, "--skip-existing"
    with subprocess.Popen([*COMMAND, *args], stderr=subprocess.DEVNULL) as first:
        wait_for(lambda: len(files_in(out)) > 100)
        first.kill()
    before = {name: path.stat().st_mtime_ns for name, path in files_in(out).items()}
    done = run_cli(*args)
    after = {name: path.stat().st_mtime_ns for name, path in files_in(out).items()}
    assert (done.returncode, done.stderr.count("broken.mp3")) == (1, 1)
    assert before.items() < after.items()
    assert set(after) == {name.replace("wav", form) for name in names for form in ("srt", "json")}
    assert len({(path.suffix, path.read_text()) for path in files_in(out).values()}) == 2


def test_a_result_that_differs_is_kept_unless_it_is_to_be_overwritten(toy, tmp_path):
    args = "transcribe", PATH, "--model", toy, "--format", "srt", "--format", "text"
    args += "--output-dir", tmp_path
    for name, text in [("sample.txt", "corrected"), ("sample.old-1.txt", "older")]:
        (tmp_path / name).write_text(text)
    assert f"is kept as {tmp_path / 'sample.old-2.txt'}" in run_cli(*args).stderr
    expected = {name: path.read_text() for name, path in files_in(tmp_path).items()}
    assert (expected["sample.old-1.txt"], expected["sample.old-2.txt"]) == ("older", "corrected")
    assert "is kept" not in run_cli(*args).stderr
    (tmp_path / "sample.txt").write_text("spoiled")
    run_cli(*args, "--overwrite")
    assert {name: path.read_text() for name, path in files_in(tmp_path).items()} == expected


def test_a_linked_folder_is_searched_once_and_a_pipe_is_not_opened(tmp_path):
    folder, other = filled(tmp_path / "in", "z/a.wav"), filled(tmp_path / "other", "b.wav")
    for link, target in [("linked", other), ("linked2", other), ("again", folder / "z")]:
        (folder / link).symlink_to(target)
    (other / "circle").symlink_to(folder)
    os.mkfifo(folder / "pipe.wav")
    found = {str(each.stem): each.fault for each in find_inputs([str(folder)])}
    assert found == {"linked/b": None, "pipe": "It is no regular file.", "z/a": None}


def test_many_files_that_share_names_keep_their_folders():
    files = [f"{folder}/{number}.wav" for folder in "ab" for number in range(5000)]
    assert [f"{each.stem}.wav" for each in find_inputs(files)] == files


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["transcribe", "models"])
def test_a_full_output_is_one_line_of_error(toy, command):
    args = [PATH, "--model", toy] if command == "transcribe" else []
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, command, *args], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr.endswith(b"wordspan: Can't write the output: No space left on device.\n")
    assert b"Traceback" not in done.stderr


@pytest.mark.slow
def test_servers_give_what_the_command_does_and_one_that_is_down_is_passed_over(
    server, transcriber, tmp_path
):
    filled(tmp_path, "a.wav", "broken.wav", "c/d.wav")
    args = (
        "transcribe",
        tmp_path,
        "--format",
        "json",
        "--end-s",
        1,
        "--speaker",
        f"Bo={OTHER_VOICE}",
    )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = "--server", f"127.0.0.1:{closed.getsockname()[1]}"
        local, remote = run_cli(*args), run_cli(*args, *down, "--server", server.client.base_url)
    assert (remote.returncode, remote.stdout) == (1, local.stdout)
    lines = list(map(json.loads, local.stdout.splitlines()))
    assert [line["file"][-5:] for line in lines] == ["a.wav", "n.wav", "d.wav"]
    assert [list(line)[1] for line in lines] == ["text", "error", "text"]


@pytest.mark.slow
def test_a_full_server_is_waited_for_and_a_wrong_key_stops_the_run(toy, tmp_path):
    filled(tmp_path, "a.wav", "b.wav", "c.wav")
    with running_server(
        "--model", toy, "--workers", 1, "--max-queue", 1, "--api-key", "k"
    ) as server:
        args = "transcribe", tmp_path, "--server", server.client.base_url
        refused, done = run_cli(*args), run_cli(*args, env={"WORDSPAN_API_KEY": "k"})
    assert (refused.returncode, refused.stderr.count("\n"), "key" in refused.stderr) == (1, 1, True)
    assert (done.returncode, done.stdout.count("\n")) == (0, 3)


def test_a_server_aligns_for_the_command(server, tmp_path):
    (tmp_path / "text").write_text(TEXT.replace(" place", "\nplace"))
    flags = "--text-file", tmp_path / "text", "--format", "srt", "--server", server.client.base_url
    assert run_cli("align", PATH, *flags).stdout.splitlines()[2] == "Every word has its"
