"""Restores a save of training.py from its own graph, and prints its total and a row. Usage: resume.py PREFIX"""

import sys

from graph_mode import tf

with tf.Session() as session:
    tf.train.import_meta_graph(sys.argv[1] + ".meta").restore(session, sys.argv[1])
    print(float(session.run("total:0")).hex())
    for op in session.graph.get_operations():
        if op.type == "IteratorGetNext":
            print(round(float(session.run(op.outputs[0]).sum()), 2))
