"""The `large-constant` finding, which saved graphs, pipelines and running scripts all give."""

import os
import shlex
from collections.abc import Iterable

from graphaudit._analysis.graph.constants import Role
from graphaudit._model.codes import Code, Keys
from graphaudit._model.result import Severity
from graphaudit._model.units import MIB

LARGE_CONSTANTS = Code(
    name="large-constant",
    topic="saves",
    severity="info",
    manual="A value of 64 KiB or more is in the graph. A warning from 1 MiB in all, or half of the graph. "
    "A frozen graph's weights do not count.",
    evidence=[
        Keys("count bytes constants"),
        Keys("count bytes sites", "from `trace`"),
        Keys("name location", "for a pipeline's stage"),
    ],
    fix="Feed it through a placeholder, or read it from a file. The report has the code for the constant's role.",
)

_FIXES: dict[Role, str] = {
    "initial value": """Feed an array that is a variable's initial value when initialising:
  value = tf.placeholder(tf.float32, array.shape)
  var = tf.Variable(value)    # or tf.get_variable(name, initializer=value)
  sess.run(tf.global_variables_initializer(), {value: array})    # the call that you already have
In an Estimator, pass scaffold=tf.train.Scaffold(init_feed_dict={value: array}) to the EstimatorSpec.""",
    "dataset": """from_tensor_slices copies its arrays into the graph. Read them from files, or feed them:
  data = tf.placeholder(array.dtype, array.shape)
  iterator = tf.data.make_initializable_iterator(tf.data.Dataset.from_tensor_slices(data))
  sess.run(iterator.initializer, {data: array})    # in an Estimator: from a SessionRunHook""",
    "lookup table": """Load a vocabulary from a file:
  table = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(
      "vocab.txt", tf.string, tf.lookup.TextFileIndex.WHOLE_LINE,
      tf.int64, tf.lookup.TextFileIndex.LINE_NUMBER), -1)""",
    "operand": """Keep an array that never changes in a variable that is neither trained nor saved:
  value = tf.placeholder(tf.float32, array.shape)
  table = tf.Variable(value, trainable=False, collections=[])
  sess.run(table.initializer, {value: array})    # in every new session""",
    "unused": "Nothing in the graph reads the unused constants. Unless you fetch them by name, do not create them.",
}


def severity_of(size: int, graph_bytes: int | None = None) -> Severity:
    is_most_of_graph = graph_bytes is not None and 2 * size >= graph_bytes
    return "warning" if size >= MIB or is_most_of_graph else "info"


def fix_for_roles(roles: Iterable[str]) -> str:
    return "\n".join(_FIXES[role] for role in dict.fromkeys(roles) if role in _FIXES)


def rewrite_advice(path: str) -> str:
    """A last line for a fix, if `rewrite` takes this kind of file."""
    if not path.endswith(".meta") or "://" in path:
        return ""
    folder = os.path.dirname(path)
    arguments = (folder, folder + "-small") if folder.strip("./") else (".", "../small")
    return f"\nTo shrink the saves that you already have:\n  graphaudit rewrite {shlex.join(arguments)}"
