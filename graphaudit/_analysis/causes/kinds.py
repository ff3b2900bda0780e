"""The kinds of code that make a graph grow, in the order in which they are tried."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

from graphaudit._analysis.causes import signs
from graphaudit._analysis.causes.added import AddedNodes, Component

CauseKind = Literal[
    "import", "saver", "model-rebuilt", "dataset", "summary", "assign", "initializer", "constants", "other"
]


class Kind(NamedTuple):
    """First each kind `claims` the nodes that it knows by name. Each component of the rest goes to the first match."""

    name: CauseKind
    manual: str  # what the loop does
    repeated: str
    once: str
    fix: str
    claims: Callable[[AddedNodes], Iterable[int]] = lambda _: ()
    matches: Callable[[Component], bool] = lambda _: False


_TABLE = (
    Kind(
        name="import",
        manual="Calls `import_meta_graph` or `import_graph_def`",
        repeated="A graph is imported again and again",
        once="A graph was imported once more",
        claims=signs.imported_nodes,
        fix="""Each import adds a whole copy of the graph. Import once, and restore as often as needed:
  saver = tf.train.import_meta_graph(path + ".meta")    # once
  for path in checkpoints:
      saver.restore(sess, path)
A script that builds the model itself needs only saver.restore().""",
    ),
    Kind(
        name="saver",
        manual="Calls `tf.train.Saver()`",
        repeated="A new Saver is built again and again",
        once="A new Saver was built once more",
        claims=signs.saver_nodes,
        fix="""Make one Saver, before the loop, and use it for every save and restore:
  saver = tf.train.Saver()           # once
  for step in range(steps):
      saver.save(sess, path, global_step=step)""",
    ),
    Kind(
        name="model-rebuilt",
        manual="Builds layers or gradients",
        repeated="The model, or a part of it, is built again and again",
        once="The model, or a part of it, was built once more",
        matches=signs.is_model,
        fix="""Build the model once, and run its tensors in the loop:
  train_model, test_model = build(), build(reuse=True)    # once
  for epoch in range(epochs):
      sess.run(test_model.loss, feed_dict)
To start afresh in a notebook cell or a new fold, call tf.reset_default_graph() first.""",
    ),
    Kind(
        name="dataset",
        manual="Builds a dataset, an iterator or `get_next()`",
        repeated="A dataset or an iterator is built again and again",
        once="A dataset or an iterator was built once more",
        matches=signs.is_input,
        fix="""Build the dataset, its iterator and get_next() once. To start an epoch, run the initializer again:
  iterator = tf.data.make_initializable_iterator(dataset)
  batch = iterator.get_next()        # once
  for epoch in range(epochs):
      sess.run(iterator.initializer)""",
    ),
    Kind(
        name="summary",
        manual="Calls `tf.summary.*`",
        repeated="New summary ops are built again and again",
        once="New summary ops were built once more",
        matches=signs.is_summary,
        fix="""Build each tf.summary op once. To log a Python value, use no op at all:
  value = tf.Summary.Value(tag="loss", simple_value=loss)
  writer.add_summary(tf.Summary(value=[value]), step)""",
    ),
    Kind(
        name="assign",
        manual="Calls `tf.assign` or `.assign()`",
        repeated="New assign ops are built again and again",
        once="New assign ops were built once more",
        matches=signs.is_assignment,
        fix="""Each call of tf.assign or .assign() adds ops. Build one and feed it:
  value = tf.placeholder(var.dtype.base_dtype, var.shape)
  update = var.assign(value)         # once
  for step in range(steps):
      sess.run(update, {value: array})""",
    ),
    Kind(
        name="initializer",
        manual="Calls `tf.*_initializer()`",
        repeated="A new initializer op is built again and again",
        once="A new initializer op was built once more",
        claims=signs.initializer_nodes,
        matches=signs.is_initialization_check,
        fix="""Each call of an initializer function adds an op. Keep the op and run it again:
  reset = tf.local_variables_initializer()    # once; the same for the global one
  for epoch in range(epochs):
      sess.run(reset)""",
    ),
    Kind(
        name="constants",
        manual="Hands NumPy arrays to TensorFlow ops",
        repeated="Arrays are embedded as new constants again and again",
        once="Arrays were embedded as new constants once more",
        matches=signs.is_data,
        fix="""Each tf call that is handed a NumPy array copies it into the graph. Build those ops once:
  logits = inference(ids)            # once
  for step in range(steps):
      sess.run(logits, feed_dict)    # not sess.run(inference(ids))
An array that changes goes in through a tf.placeholder.""",
    ),
    Kind(
        name="other",
        manual="Calls any other op",
        repeated="Ops are created while training runs",
        once="Ops were created while training runs",
        matches=lambda _: True,
        fix="""A tf.* call or an operator on a tensor inside the loop adds an op each time. Move it out:
  prediction = tf.argmax(logits, 1)  # once
  for step in range(steps):
      sess.run(prediction, feed_dict)""",
    ),
)
KINDS: Mapping[str, Kind] = {kind.name: kind for kind in _TABLE}
_FINALIZE = "To catch any op that is still added, call tf.get_default_graph().finalize() before the loop."


def fix_for_causes(kinds: Iterable[str]) -> str:
    return "\n".join([*(KINDS[kind].fix for kind in dict.fromkeys(kinds)), _FINALIZE])
