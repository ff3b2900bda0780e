"""TensorFlow 2 loops. Usage: eager_leaks.py leak|healthy CASE..."""

import sys
import tempfile
import time

import numpy as np
import tensorflow as tf

LEAKS = sys.argv[1] == "leak"
weights = tf.Variable(tf.ones([100, 100]))


def train_step(batch):
    with tf.GradientTape(persistent=True) as tape:  # tapes
        hidden = batch
        for _ in range(8):
            hidden = tf.tanh(hidden @ weights)
    weights.assign_sub(0.01 * tape.gradient(hidden, weights))
    return tape


def profiler():
    logs = tempfile.mkdtemp()
    where = {} if tf.__version__.startswith("2.15") else {"profiler_outdir": logs}
    tf.summary.trace_on(graph=True, profiler=True, **where)  # profiler
    for step in range(400):
        train_step(tf.ones([8, 100]))
        if not LEAKS and step == 0:
            with tf.summary.create_file_writer(logs).as_default():
                tf.summary.trace_export("step", 0, profiler_outdir=logs)


def tapes():
    history = []
    for _ in range(100):
        tape = train_step(tf.ones([100, 100]))
        history.append(tape if LEAKS else None)


def unknown():
    history = []
    for _ in range(200):
        train_step(tf.ones([8, 100]))
        history.append(np.ones(20_000) if LEAKS else 0.0)


def retracing():
    made = []

    @tf.function
    def scale(x, rate, training=True):
        if not made:
            made.append(tf.Variable(1.0))
        return x * rate * made[0]

    @tf.function(input_signature=None if LEAKS else [tf.TensorSpec([None])])
    def total(values):
        return tf.reduce_sum(values)

    class Settings:
        pass

    @tf.function
    def configured(settings):
        return tf.constant(1)

    def double(x):
        return x * 2

    settings, once = Settings(), tf.function(double)
    for step in range(120):
        rate = float(step // 20)
        scale(tf.ones([2]), rate if LEAKS else tf.constant(rate), training=LEAKS or step % 2 == 0)  # scale
        total(tf.ones([1 + step // 15]))  # total
        if step % 20 == 0:
            configured(Settings() if LEAKS else settings)  # configured
            (tf.function(double) if LEAKS else once)(tf.ones([2]))  # double


def cache():
    rows = tf.data.Dataset.range(20).map(lambda number: tf.fill([50_000], number))
    rows = rows.repeat().cache() if LEAKS else rows.cache().repeat()  # cache
    for _ in rows.take(200):
        pass


def waiting():
    def generate():
        for _ in range(40):
            time.sleep(0.01 * LEAKS)
            yield 1

    for _ in tf.data.Dataset.from_generator(generate, tf.int32):
        time.sleep(0.01 * (not LEAKS))


for case in sys.argv[2:]:
    globals()[case]()
