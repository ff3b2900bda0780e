from graphaudit._analysis.scripts.protection import protection_findings
from graphaudit._model.observations import Attempt, Files
from tests.support.helpers import only


def test_the_projects_files_are_named_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [*(f"/fonts/{number}.cache" for number in range(9)), str(tmp_path / "model")]
    files = Files("view", tuple(Attempt("remove", path, None) for path in paths), (), "", "")
    assert "tried to remove model, /fonts/0.cache" in only(protection_findings(files)).message
