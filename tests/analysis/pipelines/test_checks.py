import graphaudit
from tests.support.environments import CASES, SCRIPTS


def test_saved_pipelines(tensorflow, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(SCRIPTS))
    tensorflow.run(CASES / "scripts" / "pipelines.py", tmp_path)
    found = {
        meta.stem: [finding for finding in graphaudit.audit(meta).findings if finding.code != "missing-weights"]
        for meta in tmp_path.glob("*.meta")
    }
    assert {name: [finding.code for finding in findings] for name, findings in found.items()} == {
        "healthy": [],
        "cache_to_file": [],
        "cache_after_repeat": ["cache-after-repeat"],
        "large_cache": ["large-buffer"],
        "large_shuffle": ["large-buffer"],
        "python": ["py-func-in-map"],
        "serial": ["serial-map", "no-prefetch"] if tensorflow.is_v1 else [],
    }
    assert "24.4 GiB" in found["large_cache"][0].message
    assert "2.4 GiB" in found["large_shuffle"][0].message
