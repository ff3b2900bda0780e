"""What graphaudit is compared with. Usage: baselines.py NAME FILE..."""

import sys


def floor(path: str) -> None:
    """Reads the file once and hashes it, as fast as one thread can."""
    import mmap

    import xxhash

    buffer, digest = memoryview(mmap.mmap(-1, 256 * 1024)), xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        for count in iter(lambda: file.readinto(buffer), 0):
            digest.update(buffer[:count])


def script(path: str) -> None:
    """Parses the file with upb, without TensorFlow, and adds up its nodes by op."""
    from collections import Counter

    from graphaudit._formats.protobuf.schema import parse

    with open(path, "rb") as file:
        meta = parse("MetaGraphDef", file.read())
    sizes = Counter()
    for node in meta.graph_def.node:
        sizes[node.op] += node.ByteSize()


def parse_text(path: str) -> None:
    from google.protobuf import text_format

    from graphaudit._formats.protobuf.schema import message_class

    with open(path) as file:
        text_format.Parse(file.read(), message_class("GraphDef")())


def list_variables(prefix: str) -> None:
    import tensorflow as tf

    tf.train.list_variables(prefix)


def compare_values(prefixes: str) -> None:
    """Takes two prefixes with a comma between them."""
    import numpy as np
    import tensorflow as tf

    old, new = map(tf.train.load_checkpoint, prefixes.split(","))
    for name in old.get_variable_to_shape_map():
        before = old.get_tensor(name)
        change = new.get_tensor(name) - before
        print(name, np.abs(change).max(), np.linalg.norm(change) / np.linalg.norm(before))


def import_meta_graph(path: str) -> None:
    import tensorflow.compat.v1 as tf

    with tf.Graph().as_default():
        tf.train.import_meta_graph(path)


if __name__ == "__main__":
    for argument in sys.argv[2:]:
        globals()[sys.argv[1]](argument)
