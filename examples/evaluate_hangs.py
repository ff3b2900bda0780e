"""evaluate() never returns, because its input repeats for ever. Needs TensorFlow 1.6 to 2.15."""

import numpy as np
import tensorflow as tf

if tf.__version__.startswith("2"):
    tf = tf.compat.v1
ROWS = np.random.RandomState(0).rand(256, 4).astype(np.float32)


def input_fn() -> tf.data.Dataset:
    dataset = tf.data.Dataset.from_tensor_slices(({"x": ROWS}, ROWS.sum(1)))
    dataset = dataset.repeat()
    return dataset.batch(32)


estimator = tf.estimator.LinearRegressor([tf.feature_column.numeric_column("x", 4)])
estimator.train(input_fn, steps=10000)
print(estimator.evaluate(input_fn))
