"""Faults whose line or cause is easy to miss. Usage: advice.py CASE leak|healthy

A line to blame ends with a comment that names its case.
"""

import ctypes
import sys
import time

import numpy as np
import tensorflow

M_MMAP_THRESHOLD = -3
CASE, LEAKS = sys.argv[1], sys.argv[2] == "leak"
if CASE.startswith("fit"):
    tf = tensorflow
else:
    from graph_mode import initializable, one_shot, tf


def started():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


class Model:
    def __init__(self):
        self.build()

    def build(self):
        with tf.variable_scope("model", reuse=tf.AUTO_REUSE):
            hidden = tf.matmul(tf.ones([2, 3]), tf.get_variable("first", [3, 3]))
            self.loss = tf.reduce_sum(tf.matmul(hidden, tf.get_variable("second", [3, 1])))
            self.train = tf.train.GradientDescentOptimizer(0.1).minimize(self.loss)


def rebuilt():
    def sample():
        copy = Model() if LEAKS else model  # rebuilt
        session.run(copy.loss)

    model = Model()
    session = started()
    for step in range(40):
        session.run(model.train)
        if step % 10 == 0:
            sample()


def callers():
    def tower():
        result = tf.square(weight)  # callers
        for _ in range(5):
            session.run(result)

    def deeper(depth):
        tower()
        if depth:
            deeper(depth - 1)

    weight = tf.Variable(1.0)
    session = started()
    deeper(4 if LEAKS else 1)


def copies():
    targets, sources = ([tf.Variable(0.0) for _ in range(2)] for _ in range(2))
    session, sync = started(), list(map(tf.assign, targets, sources))
    for _ in range(12):
        for target, source in zip(targets, sources):
            session.run(tf.assign(target, source) if LEAKS else sync)  # copies


def optimizer():
    shared = tf.train.RMSPropOptimizer(0.01)  # optimizer
    for _ in range(8):
        with tf.Graph().as_default():
            step = (shared if LEAKS else tf.train.RMSPropOptimizer(0.01)).minimize(tf.square(tf.Variable(1.0)))
            with started() as session:
                for _ in range(5):
                    session.run(step)


def sessions():
    # Makes malloc give large blocks back, so that only what is kept counts.
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 1 << 20)
    kept = []
    for _ in range(14):
        with tf.Graph().as_default():
            step = tf.Variable(tf.ones([1 << 21])).assign_add(tf.ones([1 << 21])).op
            session = started()
            for _ in range(4):
                session.run(step)
            kept.append(session) if LEAKS else session.close()


def shuffle():
    kept = []
    rows = tf.data.Dataset.range(10).shuffle(10)  # shuffle
    iterator = initializable(rows)
    row, session = iterator.get_next(), started()
    for _ in range(16):
        session.run(iterator.initializer)
        # Stands for an allocator that does not give the last buffer back.
        kept.append(np.ones(1 << 19) if LEAKS else None)
        for _ in range(10):
            session.run(row)


def batches():
    while True:
        time.sleep(0.03 if LEAKS else 0)  # batches
        yield np.ones((256, 256), np.float32), np.ones((256, 256), np.float32)


def dataset():
    return tf.data.Dataset.from_generator(batches, (tf.float32,) * 2, ((256, 256),) * 2).prefetch(2)


def generator():
    rows, _ = one_shot(dataset()).get_next()
    for _ in range(1 if LEAKS else 30):
        rows = tf.tanh(tf.matmul(rows, rows))
    session = started()
    for _ in range(50):
        session.run(rows)


def fit():
    layers = [tf.keras.layers.Dense(256) for _ in range(1 if LEAKS else 12)]
    model = tf.keras.Sequential([tf.keras.Input((256,)), *layers])
    model.compile("sgd", "mse")
    (model.fit_generator if CASE == "fit_generator" else model.fit)(
        batches() if CASE == "fit_generator" else dataset(), steps_per_epoch=60, verbose=0
    )


fit_generator = fit
globals()[CASE]()
