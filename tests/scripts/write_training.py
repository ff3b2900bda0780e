"""Trains until the weights are NaN, with one layer frozen by mistake. Usage: write_training.py FOLDER"""

import sys

import numpy as np
from graph_mode import tf

x = tf.placeholder(tf.float32, [1, 3])
frozen, kernel = tf.get_variable("frozen", [3, 3]), tf.get_variable("kernel", [3, 1])
parts = tf.get_variable("parts", [4, 1], partitioner=tf.fixed_size_partitioner(2))
tf.Variable(np.inf, name="best_loss", trainable=False)
loss = tf.reduce_sum(tf.matmul(tf.stop_gradient(tf.matmul(x, frozen)), kernel)) + tf.reduce_sum(parts)
train, saver = tf.train.AdamOptimizer().minimize(loss), tf.train.Saver()
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step, value in enumerate([1, 1, 1, np.nan, 1], 1):
        session.run(train, {x: np.full([1, 3], value)})
        saver.save(session, sys.argv[1] + "/model", step)
