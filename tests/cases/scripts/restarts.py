"""Saves that a notebook or a restart leaves. Usage: restarts.py FOLDER"""

import os
import sys

from graph_mode import tf


def model(width, rows=None):
    rows = tf.placeholder(tf.float32, [None, 4]) if rows is None else rows
    hidden = tf.matmul(rows, tf.Variable(tf.ones([int(rows.shape[1]), width])))
    tf.train.AdamOptimizer().minimize(tf.reduce_sum(hidden))
    return hidden


def save(saver, folder, step):
    os.makedirs(os.path.join(sys.argv[1], folder), exist_ok=True)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return saver.save(session, os.path.join(sys.argv[1], folder, "model"), step)


for folder, scope in (("imported", None), ("scoped", "old"), ("restored", None)):
    latest = None
    for step in range(3):
        with tf.Graph().as_default():
            model(3)
            # Without a scope, a Saver that is made after the import would see each name twice.
            saver = None if scope else tf.train.Saver()
            if latest and folder != "restored":
                tf.train.import_meta_graph(latest + ".meta", import_scope=scope)
            latest = save(saver or tf.train.Saver(), folder, step)

for folder in ("edited", "stacked"):
    with tf.Graph().as_default():
        hidden = None
        for width in (3, 5, 7):
            hidden = model(width, hidden if folder == "stacked" else None)
            saver = tf.train.Saver()
        save(saver, folder, 0)
