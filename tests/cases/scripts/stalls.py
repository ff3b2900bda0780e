"""One way to get stuck outside an Estimator for each argument. The line to blame ends with a comment that names it."""

import glob
import socket
import sys
import threading
import time

import numpy as np

if sys.argv[1] == "keras":
    import tensorflow as tf
else:
    from graph_mode import one_shot, tf


def runners():
    batch = tf.train.batch(tf.train.slice_input_producer([tf.range(9)]), 4)
    tf.Session().run(batch)  # runners


def fed_by(feed):
    queue, session = tf.FIFOQueue(4, tf.int32, [[]]), tf.Session()
    enqueue, row = queue.enqueue(1), queue.dequeue()
    threading.Thread(target=feed, args=[lambda: session.run(enqueue)], daemon=True).start()
    while True:
        session.run(row)


def dead_feeder():
    def feed(enqueue):
        enqueue()
        raise KeyError("no such label")  # dead_feeder

    fed_by(feed)


def idle_feeder():
    def feed(enqueue):
        while True:
            for _ in glob.glob("absent/*"):  # idle_feeder
                enqueue()

    fed_by(feed)


def absent_task():
    holders = [socket.socket() for _ in range(2)]
    for holder in holders:
        holder.bind(("127.0.0.1", 0))
    addresses = [f"127.0.0.1:{holder.getsockname()[1]}" for holder in holders]
    holders[0].close()
    server = tf.train.Server({"worker": addresses}, "worker", 0)
    tf.train.get_or_create_global_step()
    tf.train.MonitoredTrainingSession(server.target)  # absent_task


def shuffle():
    rows = tf.data.Dataset.range(10**7).map(lambda _: tf.reduce_sum(tf.random_uniform([500, 500]), 0))
    row = one_shot(rows.shuffle(50000)).get_next()  # shuffle
    tf.Session().run(row)


def slim():
    row = one_shot(tf.data.Dataset.range(4).repeat()).get_next()  # slim
    _, update = tf.metrics.mean(row)
    tf.train.get_or_create_global_step()
    tf.contrib.slim.evaluation.evaluate_once("", None, None, num_evals=None, eval_op=update)


def keras():
    rows = np.ones((8, 3), np.float32)
    data = tf.data.Dataset.from_tensor_slices((rows, rows)).repeat().filter(lambda *_: True).batch(4)
    model = tf.keras.Sequential([tf.keras.Input([3]), tf.keras.layers.Dense(3)])
    model.compile("sgd", "mse")
    model.fit(data, steps_per_epoch=2, validation_data=data, verbose=0)  # keras


def lock():
    session, total = tf.Session(), tf.constant(1)
    for _ in range(50):
        session.run(total)
    threading.Event().wait()  # lock


def healthy():
    session, total = tf.Session(), tf.constant(1)
    while True:
        session.run(total)
        time.sleep(0.7)


globals()[sys.argv[1]]()
