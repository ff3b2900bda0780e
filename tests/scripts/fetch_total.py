"""Prints "total" and "scale" of each model in plain TensorFlow. Usage: fetch_total.py GRAPH[,PREFIX]..."""

import sys

from graph_mode import tf

for argument in sys.argv[1:]:
    graph, _, prefix = argument.partition(",")
    with tf.Session(graph=tf.Graph()) as session:
        if prefix:
            tf.train.import_meta_graph(graph, clear_devices=True).restore(session, prefix)
        else:
            with open(graph, "rb") as file:
                tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        total, scale = session.run(["total:0", "scale:0"])
        print(int(round(total / scale, -2)), int(scale))
