"""Restores each save, trains, saves and restores again, and prints the loss. Usage: train_pruned.py PREFIX..."""

import sys
import tempfile

import numpy as np
from graph_mode import tf

for prefix in sys.argv[1:]:
    with tf.Graph().as_default(), tf.Session() as session:
        saver, feeds = tf.train.import_meta_graph(prefix + ".meta"), {"x:0": np.ones([2, 4])}
        session.run(tf.global_variables_initializer())
        saver.restore(session, prefix)
        session.run(["train", "cost:0"], feeds)
        saver.restore(session, saver.save(session, tempfile.mkdtemp() + "/again"))
        print(session.run("loss:0", feeds), len(tf.global_variables()))
