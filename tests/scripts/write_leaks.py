"""Writes a save for each kind of leak, and healthy ones that repeat much. Usage: write_leaks.py FOLDER"""

import os
import sys

import numpy as np
from graph_mode import one_shot, tf

os.chdir(sys.argv[1])
random = np.random.RandomState(0)


def network(x):
    with tf.variable_scope("net", reuse=tf.AUTO_REUSE):
        kernel = tf.get_variable("kernel", [4, 4])
        hidden = tf.while_loop(lambda n, _: n < 2, lambda n, rows: (n + 1, tf.matmul(rows, kernel)), (0, x))[1]
        hidden = tf.cond(tf.reduce_sum(x) > 0, lambda: tf.tanh(hidden), lambda: hidden)
        return tf.matmul(hidden, tf.get_variable("last", [4, 1]))


def model(batch=None):
    loss = tf.reduce_mean(tf.square(network(tf.placeholder(tf.float32, [batch, 4], name="x"))), name="loss")
    tf.summary.scalar("cost", loss)
    tf.train.GradientDescentOptimizer(0.1).minimize(loss, name="train")
    return loss


def towers(numbers=range(8)):
    for tower in numbers:
        with tf.name_scope(f"tower_{tower}"):
            tf.argmax(network(tf.placeholder(tf.float32, [None, 4])), 1)


def unrolled():
    state, steps = tf.ones([1, 4]), tf.placeholder(tf.float32, [30, 1, 4])
    for step in range(30):
        state = tf.tanh(state + steps[step])
        tf.nn.softmax(state), tf.reduce_sum(steps[step])


def named_models():
    for name in ("valid", "test", "serve", "probe", "debug"):
        with tf.name_scope(name):
            tf.reduce_mean(network(tf.placeholder(tf.float32, [None, 4])), name="cost")


def per_class():
    scores, labels = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.int32, [None])
    outputs = tf.matmul(scores, tf.trainable_variables()[0])
    for label in range(25):
        tf.metrics.mean(tf.cast(tf.equal(labels, label), tf.float32))
        tf.gradients(outputs[:, label % 4], scores)


def named_summaries():
    for name in ("reward", "length", "loss", "value", "entropy", "epsilon"):
        tf.summary.merge([tf.summary.scalar(name, tf.placeholder(tf.float32, []))])


def new_model():
    weights = tf.Variable(tf.zeros([4, 3]), name="W")
    scores = tf.matmul(tf.placeholder(tf.float32, [None, 4]), weights)
    tf.nn.softmax(scores, name="chances")
    tf.train.AdamOptimizer().minimize(tf.reduce_sum(scores))
    tf.global_variables_initializer()


LEAKS = {
    "assign": (30, lambda loss: tf.trainable_variables()[0].assign(random.rand(4, 4))),
    "argmax": (30, lambda loss: tf.argmax(random.rand(3, 4), 1)),
    "square": (6, tf.square),
    "saver": (6, lambda loss: tf.train.Saver(sharded=True)),
    "initializer": (6, lambda loss: tf.global_variables_initializer()),
    "summary": (6, lambda loss: (tf.summary.scalar("again", loss), tf.summary.merge_all())),
    "dataset": (30, lambda loss: one_shot(tf.data.Dataset.range(3).map(lambda row: row + 1)).get_next()),
    "model": (4, lambda loss: model(batch=1)),
    "new_model": (4, lambda loss: new_model()),
}
HEALTHY = {
    "towers": (towers, lambda: None),
    "late_towers": (lambda: None, towers),
    "saver_among_towers": (lambda: towers(range(1)), lambda: towers(range(1, 8))),
    "named_models": (lambda: None, named_models),
    "named_summaries": (lambda: None, named_summaries),
    "per_class": (lambda: None, per_class),
    "unrolled": (unrolled, lambda: None),
    "four_savers": (lambda: None, lambda: [tf.train.Saver() for _ in range(3)]),
    "second_model": (lambda: None, lambda: model(batch=1)),
}
CASES = {
    name: (lambda: None, lambda loss, n=n, add=add: [add(loss) for _ in range(n)]) for name, (n, add) in LEAKS.items()
}
CASES.update({name: (early, lambda _, late=late: late()) for name, (early, late) in HEALTHY.items()})

for name, (before_the_saver, after_it) in CASES.items():
    os.mkdir(name)
    with tf.Graph().as_default(), tf.Session() as session:
        loss = model()
        before_the_saver()
        initializer, saver = tf.global_variables_initializer(), tf.train.Saver()
        session.run(initializer)
        if name in LEAKS:
            saver.save(session, f"{name}/model", 0)
        after_it(loss)
        saver.save(session, f"{name}/model", 1)
