"""Times each piece of advice about input pipelines, with and without it."""

import time

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
session = tf.Session()
PICTURE = session.run(tf.image.encode_png(np.random.RandomState(0).randint(0, 9, (300, 300, 3)).astype(np.uint8)))
pictures = tf.data.Dataset.from_tensors(PICTURE).repeat()
numbers = tf.data.Dataset.from_tensors(np.arange(2000.0)).repeat()


def seconds(dataset: tf.data.Dataset, other_work: float = 0) -> float:
    batch = tf.data.make_one_shot_iterator(dataset).get_next().op
    session.run(batch)
    started = time.perf_counter()
    for _ in range(40):
        session.run(batch)
        time.sleep(other_work)
    return time.perf_counter() - started


def in_python(values: tf.Tensor) -> tf.Tensor:
    return tf.py_func(lambda row: np.array([value * 2 for value in row]), [values], tf.float64)


serial = pictures.map(tf.image.decode_png).batch(8)
padded = pictures.map(tf.image.decode_png).padded_batch(8, [None, None, None])
print("figure prefetch", seconds(padded, 0.02) / seconds(padded.prefetch(1), 0.02))
print("figure parallel_map", seconds(serial) / seconds(pictures.map(tf.image.decode_png, 4).batch(8)))
print("figure parallel_py_func", seconds(numbers.map(in_python).batch(8)) / seconds(numbers.map(in_python, 4).batch(8)))
print(
    "figure no_py_func", seconds(numbers.map(in_python).batch(8)) / seconds(numbers.map(lambda row: row * 2).batch(8))
)
