"""Prints "total" after a fresh start from the first folder, and after restoring each. Usage: FOLDER..."""

import sys

import numpy as np
from graph_mode import tf

for folder in sys.argv[1:]:
    with tf.Session(graph=tf.Graph()) as session:
        saver = tf.train.import_meta_graph(folder + "/model.meta")
        if folder == sys.argv[1]:
            session.run(tf.global_variables_initializer(), dict(np.load(folder + "/constants.npz")))
            print(int(session.run("total:0")))
        saver.restore(session, tf.train.latest_checkpoint(folder))
        print(int(session.run("total:0")))
