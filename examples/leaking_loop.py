"""Each epoch copies a table into the graph again. Needs TensorFlow 1.6 or newer."""

import numpy as np
import tensorflow as tf

if tf.__version__.startswith("2"):
    tf = tf.compat.v1
    tf.disable_v2_behavior()
TABLE = np.random.RandomState(0).rand(4096, 64).astype(np.float32)
scale = tf.Variable(1.0)


def score(items: list) -> tf.Tensor:
    table = tf.convert_to_tensor(TABLE)
    return tf.reduce_mean(tf.nn.embedding_lookup(table, items)) * scale


train = tf.train.GradientDescentOptimizer(0.01).minimize(tf.square(score([1, 2, 3])))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for epoch in range(10):
        for _ in range(30):
            session.run(train)
        print(epoch, session.run(score([4, 5, 6])))
