import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.findings import check_evidence


def cli(*arguments, **options):
    command = [sys.executable, "-m", "graphaudit", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)


def cli_json(command, *arguments, exit_code=0, **options):
    done = cli(command, "--format", "json", *arguments, **options)
    assert done.returncode == exit_code, done.stderr[-3000:] + done.stdout[-3000:]
    report = json.loads(done.stdout)
    for finding in report["findings"]:
        check_evidence(finding["code"], finding["evidence"])
    return report


def codes(result, *severities):
    return [finding.code for finding in result.findings if finding.severity in (severities or ("warning", "error"))]


def only(items):
    (item,) = items
    return item


def kinds(series):
    return [cause.kind for cause in series.causes]


def copy_save(prefix, new_prefix, suffixes=None):
    prefix, new_prefix = Path(prefix), Path(new_prefix)
    new_prefix.parent.mkdir(parents=True, exist_ok=True)
    for file in prefix.parent.glob(prefix.name + ".*"):
        suffix = file.name[len(prefix.name) :]
        if suffixes is None or suffix.startswith(suffixes):
            shutil.copy(file, str(new_prefix) + suffix)


def snapshot(folder):
    """Every name and every byte below a folder."""
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
        for path in Path(folder).rglob("*")
    }
