"""Object storage, against moto's S3 server on loopback."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import pytest

import graphaudit
from graphaudit._formats.files import remote
from tests.support.environments import SAMPLES
from tests.support.helpers import cli, cli_json


@contextmanager
def s3_server(log, **settings):
    """Yields the environment in which a client finds it, and nothing else."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {
        key: value
        for key, value in os.environ.items()
        if not key.upper().startswith("AWS") and "proxy" not in key.lower()
    }
    endpoint = f"http://127.0.0.1:{port}"
    environment.update(
        AWS_ACCESS_KEY_ID="dummy",
        AWS_SECRET_ACCESS_KEY="dummy",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL=endpoint,
        FSSPEC_S3_ENDPOINT_URL=endpoint,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with (
        log.open("w") as output,
        subprocess.Popen(command, env={**environment, **settings}, stdout=output, stderr=output) as server,
    ):
        try:
            while "Running on" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            yield environment
        finally:
            server.kill()


@pytest.mark.services
def test_s3_gives_what_the_local_folder_gives(tmp_path):
    upload = (
        "import s3fs, sys; s3 = s3fs.S3FileSystem(); s3.mkdir('runs'); "
        "s3.put(sys.argv[1], 'runs/samples', recursive=True)"
    )
    with s3_server(tmp_path / "log") as environment:
        subprocess.run([sys.executable, "-c", upload, SAMPLES], env=environment, check=True)
        calls = [
            ["audit", "--jobs=2", "{}"], ["size", "{}/estimator_dataset/graph.pbtxt"],
            ["diff", "{}/nfm_leak/model.ckpt-100", "{}/nfm_leak"],
        ]  # fmt: skip
        for call in calls:
            local = json.dumps(cli_json(*[part.format(SAMPLES) for part in call]))
            expected = json.loads(local.replace(str(SAMPLES), "s3://runs/samples"))
            report = cli_json(*[part.format("s3://runs/samples") for part in call], env=environment)
            for finding in (*report["findings"], *expected["findings"]):
                finding["fix"] = finding["fix"].partition("\nTo shrink")[0]
            assert report == expected
        assert " 206 " in (tmp_path / "log").read_text()
        for url in ("s3://runs/absent", "s3://absent/model"):
            done = cli("audit", url, env=environment)
            assert (done.returncode, done.stderr.startswith(f"graphaudit: {url}: no such")) == (2, True)


@pytest.mark.services
def test_denied_access_is_named(tmp_path):
    with s3_server(tmp_path / "log", INITIAL_NO_AUTH_ACTION_COUNT="0") as environment:
        done = cli("audit", "s3://runs/samples", env=environment)
    assert (done.returncode, "access denied" in done.stderr, len(done.stderr.splitlines())) == (2, True, 1)


def test_any_fsspec_url_works():
    fsspec.filesystem("memory").put(str(SAMPLES / "nfm_leak"), "/runs/leak", recursive=True)
    assert graphaudit.audit("memory://runs").series[0].causes == graphaudit.audit(SAMPLES / "nfm_leak").series[0].causes


def test_a_missing_driver_is_named(monkeypatch):
    with pytest.raises(graphaudit.GraphAuditError, match="no driver is known"):
        graphaudit.size("nowhere://bucket/model")
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(graphaudit.GraphAuditError, match="pip install fsspec s3fs"):
        graphaudit.size("s3://bucket/model")


def test_a_path_in_the_state_file_is_never_fetched(leak, monkeypatch):
    monkeypatch.setattr(remote, "_filesystem", pytest.fail)
    (leak / "checkpoint").write_text('model_checkpoint_path: "s3://bucket/model.ckpt-200"\n')
    assert graphaudit.size(leak).path.endswith("-200.meta")
    assert graphaudit.audit(leak).series[0].growing


class Server(SimpleHTTPRequestHandler):
    """Serves ranges, as object stores do. A file named "NAME.status" holds the status to refuse NAME with."""

    def send_head(self):
        path = Path(self.translate_path(self.path))
        if (status := Path(f"{path}.status")).exists():
            return self.send_error(int(status.read_text()))
        if "Range" not in self.headers or not path.is_file():
            return super().send_head()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        data = path.read_bytes()[first : last + 1]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{first + len(data) - 1}/{path.stat().st_size}")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return io.BytesIO(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Server, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.services
@pytest.mark.parametrize("command", [graphaudit.size, graphaudit.audit])
def test_denied_unavailable_missing_and_damaged_differ(site, tmp_path, command):
    whole = (SAMPLES / "healthy/model.ckpt-100.meta").read_bytes()
    (tmp_path / "whole.meta").write_bytes(whole)
    (tmp_path / "cut.meta").write_bytes(whole[:9000])
    for status in (401, 403, 429, 503):
        (tmp_path / f"{status}.meta.status").write_text(str(status))
    said = {
        "401": "access denied", "403": "access denied", "429": "the server is unavailable",
        "503": "the server is unavailable", "absent": "no such file", "cut": "truncated",
    }  # fmt: skip
    for name, words in said.items():
        with pytest.raises(graphaudit.GraphAuditError, match=f"{site}/{name}.meta: {words}"):
            command(f"{site}/{name}.meta")
    assert not [finding for finding in command(f"{site}/whole.meta").findings if finding.severity != "info"]


@pytest.mark.services
def test_an_archive_is_read_from_a_server(site, tmp_path):
    shutil.make_archive(str(tmp_path / "runs"), "zip", SAMPLES, "nfm_leak")
    assert graphaudit.audit(f"{site}/runs.zip").series[0].growing


@pytest.mark.services
def test_a_server_that_is_down_is_unavailable():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(graphaudit.GraphAuditError, match="the server is unavailable"):
            graphaudit.size(f"http://127.0.0.1:{unheard.getsockname()[1]}/model.meta")


@pytest.mark.services
def test_a_public_bucket_is_read_as_the_manual_says(tmp_path):
    upload = (
        "import s3fs, sys; s3 = s3fs.S3FileSystem(s3_additional_kwargs={'ACL': 'public-read'}); "
        "s3.mkdir('open', acl='public-read'); s3.put(sys.argv[1], 'open/run', recursive=True)"
    )
    with s3_server(tmp_path / "log") as environment:
        subprocess.run([sys.executable, "-c", upload, SAMPLES / "nfm_leak"], env=environment, check=True)
        del environment["AWS_ACCESS_KEY_ID"], environment["AWS_SECRET_ACCESS_KEY"]
        assert "FSSPEC_S3_ANON=true" in cli("audit", "s3://open/run", env=environment).stderr
        assert cli_json("audit", "s3://open/run", env={**environment, "FSSPEC_S3_ANON": "true"})["series"][0]["growing"]


def test_a_gate_fails_where_every_read_is_denied(leak, monkeypatch):
    fsspec.filesystem("memory").put(str(leak), "/denied/leak", recursive=True)

    def deny(_, path, *__, **___):
        raise PermissionError(path)

    monkeypatch.setattr(type(fsspec.filesystem("memory")), "_open", deny)
    assert {(one.code, one.severity) for one in graphaudit.audit("memory://denied").findings} == {
        ("unread-file", "error")
    }
