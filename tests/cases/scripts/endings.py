"""Estimator jobs that do not end, or only seem so. The line to blame ends with a comment that names its function."""

import functools
import itertools
import sys
import time

from common import estimator, parse, rows, tempfile, tf, train_input_fn

model = estimator(tempfile.mkdtemp())


def batches(epochs=1):
    return rows().repeat(epochs).batch(100)


def stuck_step():
    def model_fn(features, labels, mode):
        loss = tf.reduce_sum(features["x"]) * tf.get_variable("weight", [])
        step = tf.train.AdamOptimizer().minimize(loss)  # stuck_step
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

    tf.estimator.Estimator(model_fn).train(train_input_fn, steps=5).evaluate(batches)


def no_limit():
    model.train(train_input_fn)  # no_limit
    model.evaluate(batches)


class Logger(tf.train.SessionRunHook):
    def after_run(self, context, values):
        self.last = time.time()


def logged_training():
    model.train(train_input_fn, hooks=[Logger()])  # logged_training
    model.evaluate(batches)


def polls():
    for path in tf.train.checkpoints_iterator(model.model_dir):  # polls
        model.evaluate(batches, checkpoint_path=path)


def forever():
    while True:  # forever
        model.evaluate(batches)


def second_split():
    for epochs in (1, 1, None):
        model.evaluate(functools.partial(batches, epochs), hooks=[Logger()])  # second_split


def passed_none():
    input_fn = functools.partial(batches, epochs=None)  # passed_none
    model.evaluate(input_fn)


def empty_file():
    path = tempfile.mkstemp("-nothing.csv")[1]

    def input_fn():
        lines = tf.data.TextLineDataset(path)  # empty_file
        return lines.map(parse).batch(4)

    model.evaluate(input_fn)


def ends_otherwise():
    class Deadline(tf.train.SessionRunHook):
        def __init__(self):
            self.budget = iter(range(900))

        def after_run(self, context, values):
            self.spend()

        def spend(self):
            next(self.budget)

    model.evaluate(lambda: batches(None), hooks=[Deadline()])
    classifier = tf.estimator.LinearClassifier([tf.feature_column.numeric_column("x", [36])])
    predictions = classifier.train(batches).predict(lambda: batches(None).map(lambda features, _: features))
    list(itertools.islice(predictions, 150000))


model.train(train_input_fn, steps=1)
globals()[sys.argv[1]]()
