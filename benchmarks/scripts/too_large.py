"""Scripts that die of the 2 GB limit. Usage: too_large.py FOLDER nfm|embedding|dataset|speed"""

import os
import sys
import time

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
folder, case = sys.argv[1:]


def inference(indices: np.ndarray, values: np.ndarray, items: tf.Tensor) -> tf.Tensor:
    sparse = tf.SparseTensor(tf.convert_to_tensor(indices), tf.convert_to_tensor(values), [len(values) // 16, 16])
    return tf.nn.embedding_lookup(tf.sparse.to_dense(sparse, validate_indices=False), items)


items, scale = tf.placeholder_with_default([1, 2, 3], [3]), tf.Variable(1.0)
if case in ("nfm", "speed"):
    rows = 655_360 if case == "nfm" else 4096
    pretrained = np.argwhere(np.ones((rows, 16), bool)).astype(np.int64), np.ones(rows * 16, np.float32)
    features = inference(*pretrained, items)
elif case == "embedding":
    features = tf.nn.embedding_lookup(tf.Variable(np.ones((2_500_000, 250), np.float32)), items)
else:
    dataset = tf.data.Dataset.from_tensor_slices(np.ones((2_500_000, 250), np.float32))
    features = tf.data.make_one_shot_iterator(dataset.batch(32)).get_next()
train = tf.train.GradientDescentOptimizer(1e-6).minimize(tf.reduce_mean(tf.square(features * scale)))
saver, session = tf.train.Saver(max_to_keep=1), tf.Session()
session.run(tf.global_variables_initializer())
for epoch in range(12 if case == "nfm" else 2):
    session.run(train)
    if case == "nfm":
        inference(*pretrained, items)
    started = time.perf_counter()
    path = saver.save(session, os.path.join(folder, "model"), epoch)
print("figure save", time.perf_counter() - started)
print("figure meta", os.path.getsize(path + ".meta"))
if case == "speed":
    for name, fetch in (("step", train), ("operand_step", tf.reduce_sum(tf.convert_to_tensor(pretrained[1]) * scale))):
        session.run(fetch, {items: [4, 5, 6]})
        started = time.perf_counter()
        for _ in range(2000):
            session.run(fetch, {items: [4, 5, 6]})
        print("figure", name, (time.perf_counter() - started) / 2000)
