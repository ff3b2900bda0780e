"""Runs the conformance set on every TensorFlow that installs, and prints the table of docs/limits.md."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from tests.support.environments import ROOT, VERSIONS

COLUMNS = {
    "test_audit_size_diff": "`audit`, `size`, `diff`",
    "test_rewrite": "`rewrite`",
    "test_dry_run": "`dry-run`",
    "test_dry_run_of_contrib_learn": "`dry-run`, `contrib.learn`",
    "test_trace": "`trace`",
    "test_run": "`run`",
}


def outcomes(environments, versions):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        options = ["-q", "-n", "auto", "-m", "", f"--tensorflow={','.join(versions)}", f"--junitxml={report}"]
        command = [sys.executable, "-m", "pytest", *options, "tests/conformance"]
        subprocess.run(command, cwd=ROOT, env={**os.environ, "GRAPHAUDIT_ENVIRONMENTS": environments}, check=False)
        cases = ElementTree.parse(report).iter("testcase")
        return {case.get("name"): "yes" if len(case) == 0 else "FAILS" for case in cases}


def main():
    if len(sys.argv) != 2:
        sys.exit("Usage: python -m tests.conformance FOLDER_FOR_ENVIRONMENTS")
    environments = os.path.abspath(sys.argv[1])
    installed = [one for one in VERSIONS if subprocess.call([ROOT / ".ci" / "environments", environments, one]) == 0]
    found = outcomes(environments, installed)
    print("| TensorFlow |", " | ".join(COLUMNS.values()), "|")
    print("|---" * (len(COLUMNS) + 1) + "|")
    for version in VERSIONS:
        absent = "-" if version in installed else "not installed"
        print(f"| {version} |", " | ".join(found.get(f"{test}[{version}]", absent) for test in COLUMNS), "|")
    sys.exit("FAILS" in found.values())


main()
