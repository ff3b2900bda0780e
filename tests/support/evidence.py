"""The manual's table of finding codes and their evidence, which every finding made in a test must fit."""

import re

from tests.support.environments import ROOT

_WHERE = {"path", "folder", "series"}


def _read_table():
    shapes = {}
    section = (ROOT / "docs" / "findings.md").read_text().partition("## Evidence")[2]
    for codes, keys in re.findall(r"^\| (`.*?) \| ([^(|]*)", section, re.MULTILINE):
        for code in re.findall(r"`(.*?)`", codes):
            shapes.setdefault(code, []).append(" ".join(sorted(re.findall(r"`(.*?)`", keys))))
    return dict(sorted(shapes.items()))


EVIDENCE = _read_table()


def check_evidence(code, evidence):
    assert " ".join(sorted(evidence.keys() - _WHERE)) in EVIDENCE[code], f"docs/findings.md lacks this {code}"
