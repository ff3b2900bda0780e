"""The model and the data that the evaluation cases share."""

import os
import sys
import tempfile

import numpy as np
import tensorflow as tf

if not tf.__version__.startswith("1."):
    import tensorflow.compat.v1 as tf

X = np.random.RandomState(0).rand(500, 36).astype(np.float32)
Y = (X[:, 0] > 0.5).astype(np.int32)


def model_fn(features, labels, mode):
    weights = tf.get_variable("weights", [36, 2])
    logits = tf.matmul(features["x"], weights)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    if mode == tf.estimator.ModeKeys.TRAIN:
        optimizer = tf.train.GradientDescentOptimizer(0.1)
        train_op = optimizer.minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)
    metrics = {"accuracy": tf.metrics.accuracy(labels, tf.argmax(logits, 1))}
    return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)


def estimator(model_dir):
    return tf.estimator.Estimator(model_fn, model_dir=model_dir)


def rows():
    return tf.data.Dataset.from_tensor_slices(({"x": X}, Y))


def train_input_fn():
    return rows().repeat().batch(32)


def csv_file():
    handle, path = tempfile.mkstemp(suffix=".csv")
    os.close(handle)
    np.savetxt(path, np.column_stack([X, Y]), fmt="%.4f", delimiter=",")
    return path


def parse(line):
    columns = tf.decode_csv(line, [[0.0]] * 37)
    return {"x": tf.stack(columns[:36])}, tf.cast(columns[36], tf.int32)


def main(input_fn, steps=None):
    model = estimator(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp())
    model.train(train_input_fn, steps=5)
    print(model.evaluate(input_fn, steps=steps))
