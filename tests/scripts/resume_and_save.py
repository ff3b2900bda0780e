"""Restores each folder's save, saves it again, and prints what that holds. Usage: resume_and_save.py FOLDER..."""

import sys
import tempfile

import numpy as np
from graph_mode import tf

for folder in sys.argv[1:]:
    with tf.Graph().as_default(), tf.Session() as session:
        saver = tf.train.import_meta_graph(folder + "/model-1.meta")
        saver.restore(session, tf.train.latest_checkpoint(folder))
        saver.restore(session, saver.save(session, tempfile.mkdtemp() + "/again"))
        values = session.run(["y:0", "parts/part_1:0", "words:0", "numbers:0"], {"x:0": np.ones([1, 400])})
        print([value.tolist() for value in values])
