"""Trains, saves and prints a total, on any TensorFlow from 1.0. Usage: training.py FOLDER [leak]"""

import sys

import numpy as np
from graph_mode import one_shot, tf

TABLE, ROWS, SHIFT = (np.random.RandomState(seed).rand(256, 128).astype(np.float32) for seed in range(3))
tf.set_random_seed(1)
if hasattr(tf, "data"):
    rows = tf.data.Dataset.from_tensor_slices(ROWS).map(lambda row: row + tf.reduce_mean(tf.constant(SHIFT) * row))
    row = one_shot(rows.repeat()).get_next()
else:
    row = tf.constant(ROWS[0])
scale = tf.Variable(1.0, name="scale")
total = tf.reduce_sum(tf.constant(TABLE) * scale, name="total")
step = scale.assign_add(tf.reduce_mean(row) * tf.random_uniform([]))
saver = tf.train.Saver()
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for epoch in range(3):
        for _ in range(10):
            session.run(step)
            if sys.argv[2:]:
                session.run(scale.assign_add(1.0))  # the leak
        saver.save(session, sys.argv[1] + "/model", epoch)
    print(float(session.run(total)).hex())
