"""Saves one graph for each input pipeline. Usage: pipelines.py FOLDER"""

import os
import sys

from graph_mode import initializable, one_shot, tf


def pictures(count=100_000):
    return tf.data.Dataset.range(count).map(lambda number: tf.fill([256, 256], tf.cast(number, tf.float32)), 4)


PIPELINES = {
    "healthy": lambda: pictures(100).cache().shuffle(10**9).repeat().batch(4).prefetch(1),
    "cache_to_file": lambda: pictures().cache("cached").repeat().prefetch(1),
    "cache_after_repeat": lambda: pictures().repeat().batch(4).cache().prefetch(1),
    "large_cache": lambda: pictures().cache().prefetch(1),
    "large_shuffle": lambda: pictures().repeat().shuffle(10_000).prefetch(1),
    "python": lambda: tf.data.Dataset.range(9).map(lambda number: tf.py_func(abs, [number], tf.int64)).prefetch(1),
    "serial": lambda: tf.data.TFRecordDataset("pictures").map(tf.image.decode_png),
}

for position, (name, build) in enumerate(PIPELINES.items()):
    with tf.Graph().as_default():
        (one_shot if position % 2 else initializable)(build()).get_next()
        tf.train.export_meta_graph(os.path.join(sys.argv[1], name + ".meta"))
