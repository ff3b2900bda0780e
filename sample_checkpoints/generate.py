"""Writes the sample folders beside this file. Run it with TensorFlow 1.15."""

import os
import shutil
import socket

import numpy as np
import tensorflow as tf

ITEMS, FACTORS = 512, 16
random = np.random.RandomState(0)
PRETRAINED_INDICES = np.argwhere(np.ones((ITEMS, FACTORS))).astype(np.int64)
PRETRAINED_VALUES = random.randn(ITEMS * FACTORS).astype(np.float32) / 8


def inference(items: tf.Tensor) -> tf.Tensor:
    """A neural factorisation machine over a pretrained sparse embedding."""
    with tf.variable_scope("sparse_feature_embedding_item"):
        indices = tf.convert_to_tensor(PRETRAINED_INDICES)
        values = tf.convert_to_tensor(PRETRAINED_VALUES)
        weights = tf.sparse.to_dense(tf.SparseTensor(indices, values, [ITEMS, FACTORS]))
        embedded = tf.nn.embedding_lookup(weights, items)
    with tf.variable_scope("nfm", reuse=tf.AUTO_REUSE):
        pairs = tf.square(tf.reduce_sum(embedded, 1)) - tf.reduce_sum(tf.square(embedded), 1)
        return tf.layers.dense(tf.layers.dense(0.5 * pairs, 8, tf.nn.relu, name="hidden"), 1, name="score")


def train(folder: str, leak: bool) -> None:
    items, ratings = tf.placeholder(tf.int64, [None, 3]), tf.placeholder(tf.float32, [None, 1])
    scores = inference(items) if leak else tf.layers.dense(tf.cast(items, tf.float32) / ITEMS, 1)
    step = tf.train.get_or_create_global_step()
    update = tf.train.AdamOptimizer().minimize(tf.losses.mean_squared_error(ratings, scores), step)
    saver = tf.train.Saver(save_relative_paths=True)
    feeds = {items: random.randint(0, ITEMS, (32, 3)), ratings: random.rand(32, 1)}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(4):
            for _ in range(100):
                session.run(update, feeds)
            # The leak: calling inference() again copies the pretrained arrays into the graph again.
            session.run(inference(items) if leak else scores, feeds)
            saver.save(session, os.path.join(folder, "model.ckpt"), step)


def train_estimator(folder: str) -> None:
    rows = random.rand(2048, 16).astype(np.float32)

    def input_fn() -> tf.data.Dataset:
        return tf.data.Dataset.from_tensor_slices((rows, rows.sum(1, keepdims=True))).repeat().batch(32)

    def model_fn(features: tf.Tensor, labels: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
        loss = tf.losses.mean_squared_error(labels, tf.layers.dense(features, 1))
        update = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=update)

    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=100)
    tf.summary.FileWriterCache.clear()
    # TensorFlow puts the machine's name in the name of an events file.
    for name in os.listdir(folder):
        os.rename(os.path.join(folder, name), os.path.join(folder, name.replace(socket.gethostname(), "sample")))


if __name__ == "__main__":
    os.chdir(os.path.dirname(os.path.abspath(__file__)))
    for sample in ("nfm_leak", "healthy", "estimator_dataset"):
        shutil.rmtree(sample, ignore_errors=True)
        os.mkdir(sample)
        with tf.Graph().as_default():
            if sample == "estimator_dataset":
                train_estimator(sample)
            else:
                train(sample, leak=sample == "nfm_leak")
