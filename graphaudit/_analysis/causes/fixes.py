"""The source change for each cause. A line that starts with two spaces is code."""

import os
import re
import shlex
from collections.abc import Iterable

from graphaudit._analysis.graph import constants

_REMOVED_IN_2 = re.compile(
    r"module 'tensorflow[\w.]*' has no attribute|No module named 'tensorflow\.(contrib|examples)|eager execution"
)
CACHE_BEFORE_REPEAT = "Cache one pass, and repeat that:\n  dataset = dataset.cache().repeat()"
_FINALIZE = "To catch any op that is still added, call tf.get_default_graph().finalize() before the loop."

_BY_CAUSE = {
    "constants": """Each tf call that is handed a NumPy array copies it into the graph. Build those ops once:
  logits = inference(ids)            # once
  for step in range(steps):
      sess.run(logits, feed_dict)    # not sess.run(inference(ids))
An array that changes goes in through a tf.placeholder.""",
    "saver": """Make one Saver, before the loop, and use it for every save and restore:
  saver = tf.train.Saver()           # once
  for step in range(steps):
      saver.save(sess, path, global_step=step)""",
    "assign": """Each call of tf.assign or .assign() adds ops. Build one and feed it:
  value = tf.placeholder(var.dtype.base_dtype, var.shape)
  update = var.assign(value)         # once
  for step in range(steps):
      sess.run(update, {value: array})""",
    "summary": """Build each tf.summary op once. To log a Python value, use no op at all:
  value = tf.Summary.Value(tag="loss", simple_value=loss)
  writer.add_summary(tf.Summary(value=[value]), step)""",
    "initializer": """Each call of an initializer function adds an op. Keep the op and run it again:
  reset = tf.local_variables_initializer()    # once; the same for the global one
  for epoch in range(epochs):
      sess.run(reset)""",
    "model-rebuilt": """Build the model once, and run its tensors in the loop:
  train_model, test_model = build(), build(reuse=True)    # once
  for epoch in range(epochs):
      sess.run(test_model.loss, feed_dict)
To start afresh in a notebook cell or a new fold, call tf.reset_default_graph() first.""",
    "dataset": """Build the dataset, its iterator and get_next() once. To start an epoch, run the initializer again:
  iterator = tf.data.make_initializable_iterator(dataset)
  batch = iterator.get_next()        # once
  for epoch in range(epochs):
      sess.run(iterator.initializer)""",
    "import": """Each import adds a whole copy of the graph. Import once, and restore as often as needed:
  saver = tf.train.import_meta_graph(path + ".meta")    # once
  for path in checkpoints:
      saver.restore(sess, path)
A script that builds the model itself needs only saver.restore().""",
    "other": """A tf.* call or an operator on a tensor inside the loop adds an op each time. Move it out:
  prediction = tf.argmax(logits, 1)  # once
  for step in range(steps):
      sess.run(prediction, feed_dict)""",
}

_BY_ROLE = {
    constants.INITIAL_VALUE: """Feed an array that is a variable's initial value when initialising:
  value = tf.placeholder(tf.float32, array.shape)
  var = tf.Variable(value)    # or tf.get_variable(name, initializer=value)
  sess.run(tf.global_variables_initializer(), {value: array})    # the call that you already have
In an Estimator, pass scaffold=tf.train.Scaffold(init_feed_dict={value: array}) to the EstimatorSpec.""",
    constants.DATASET: """from_tensor_slices copies its arrays into the graph. Read them from files, or feed them:
  data = tf.placeholder(array.dtype, array.shape)
  iterator = tf.data.make_initializable_iterator(tf.data.Dataset.from_tensor_slices(data))
  sess.run(iterator.initializer, {data: array})    # in an Estimator: from a SessionRunHook""",
    constants.LOOKUP_TABLE: """Load a vocabulary from a file:
  table = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(
      "vocab.txt", tf.string, tf.lookup.TextFileIndex.WHOLE_LINE,
      tf.int64, tf.lookup.TextFileIndex.LINE_NUMBER), -1)""",
    constants.OPERAND: """Keep an array that never changes in a variable that is neither trained nor saved:
  value = tf.placeholder(tf.float32, array.shape)
  table = tf.Variable(value, trainable=False, collections=[])
  sess.run(table.initializer, {value: array})    # in every new session""",
    constants.UNUSED: "Nothing in the graph reads the unused constants. "
    "Unless you fetch them by name, do not create them.",
}


def for_causes(kinds: Iterable[str]) -> str:
    return "\n".join([*(_BY_CAUSE[kind] for kind in dict.fromkeys(kinds)), _FINALIZE])


def for_roles(roles: Iterable[str]) -> str:
    return "\n".join(_BY_ROLE[role] for role in dict.fromkeys(roles) if role in _BY_ROLE)


def for_crash(error: str, tensorflow_version: str | None, otherwise: str) -> str:
    if (tensorflow_version or "").startswith("2") and _REMOVED_IN_2.search(error):
        return (
            f"This looks like TensorFlow 1 code, and it ran in {tensorflow_version}. "
            "Put --python before the script, with the interpreter that you train with."
        )
    return f"Fix this error first. {otherwise}".strip()


def repair(path: str) -> str:
    """A last line for a fix, if `rewrite` takes this kind of file."""
    if not path.endswith(".meta") or "://" in path:
        return ""
    folder = os.path.dirname(path)
    arguments = (folder, folder + "-small") if folder.strip("./") else (".", "../small")
    return f"\nTo shrink the saves that you already have:\n  graphaudit rewrite {shlex.join(arguments)}"
