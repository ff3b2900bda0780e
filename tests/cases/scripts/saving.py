"""Ways of saving a graph with a large constant. Usage: saving.py FOLDER CASE"""

import os
import signal
import sys

import numpy as np
from graph_mode import tf

folder, case = sys.argv[1:3]
table = np.random.RandomState(0).rand(256, 256).astype(np.float32)
tf.set_random_seed(3)
scale = tf.Variable(1.0, name="scale")
constant = tf.convert_to_tensor(table)
table[:] = 0
total = tf.reduce_sum(constant * scale, name="total")
noise, step = tf.random_uniform([]), scale.assign_add(1)
saver, prefix = tf.train.Saver(max_to_keep=2), os.path.join(folder, "model")
session = tf.Session()
session.run(tf.global_variables_initializer())
print(session.run([total, noise]), [variable.name for variable in tf.global_variables() + tf.local_variables()])

if case == "many":
    for number in range(4):
        session.run(step)
        saver.save(session, prefix, number, write_meta_graph=number != 3)
    with open(os.path.join(folder, "frozen.pb"), "wb") as file:
        file.write(
            tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["total"]).SerializeToString()
        )
elif case == "again":
    for _ in range(int(sys.argv[3])):
        session.run(step)
        saver.save(session, prefix)
        print("saved", flush=True)
elif case == "streams":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
    print(sys.argv[3:], sys.stdin.readline().strip(), flush=True)
    signal.pause()
else:
    raise ValueError("the script's own error")
