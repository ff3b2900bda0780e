"""Trains two folds, each in a process of its own. Usage: workers.py fork|spawn|pool|subprocess|unjoined [raise]"""

import multiprocessing
import subprocess
import sys


def fold(fails):
    from graph_mode import tf

    rate = tf.Variable(1.0)
    with tf.Session() as session:
        for step in range(30):
            session.run(rate.assign(step))  # the leak
    if fails:
        raise ValueError("the worker's own error")


if __name__ == "__main__":
    way, fails = sys.argv[1], sys.argv[2:] == ["raise"]
    if way == "alone":
        fold(fails)
    elif way == "subprocess":
        for _ in range(2):
            subprocess.call([sys.executable, __file__, "alone"], env={"PYTHONPATH": ":".join(sys.path)})
    elif way == "pool":
        with multiprocessing.Pool(2, maxtasksperchild=1) as pool:
            pool.map(fold, [fails] * 2, chunksize=1)
    else:
        if way == "fork":
            import graph_mode  # noqa: F401
        for _ in range(2):
            worker = multiprocessing.get_context(way if way == "spawn" else "fork").Process(target=fold, args=[fails])
            worker.start()
            if way != "unjoined":
                worker.join()
