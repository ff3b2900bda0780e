"""Object storage, against moto's S3 server on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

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
