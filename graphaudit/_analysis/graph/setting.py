"""What a saved graph tells of the script that built it."""

from graphaudit._analysis.fixes.fix import Api, Setting
from graphaudit._model import versions
from graphaudit._model.graph import Graph

# Only a Scaffold builds this, as an Estimator or a MonitoredSession has.
_MANAGED = "report_uninitialized_resources"
_KERAS_ENDINGS = ("keras_learning_phase", "_sample_weights", "_target")


def setting_of(graph: Graph) -> Setting:
    return Setting(graph.tensorflow_version, _api(graph))


def _api(graph: Graph) -> Api:
    nodes, version = graph.nodes, graph.tensorflow_version
    if any(name.startswith(_MANAGED) for name in nodes.family_names):
        return "estimator"
    fed = map(nodes.names.__getitem__, nodes.having_op(lambda op: op.startswith("Placeholder")))
    endings = {ending for name in fed for ending in _KERAS_ENDINGS if name.rstrip("_0123456789").endswith(ending)}
    if endings - {"_target"} or (endings and any(name.startswith("training") for name in nodes.family_names)):
        return versions.usual_keras(version)
    return "eager" if graph.kind == "SavedModel" and versions.is_version_2(version) and graph.functions else "session"
