"""Estimator with NumPy data in input_fn, model_fn and an initializer.  Usage: estimator.py OUT_DIR

Needs TensorFlow 2.15 or older. Resumes from OUT_DIR if it holds a checkpoint.
"""

import json
import os
import sys

import numpy as np
import tensorflow as tf

if tf.__version__.startswith("2"):
    tf = tf.compat.v1
    tf.disable_v2_behavior()

rng = np.random.RandomState(0)
DATA, TABLE, EMB, SHIFT = [(rng.randn(256, 256) / 16).astype(np.float32) for _ in range(4)]


def input_fn():
    data = tf.data.Dataset.from_tensor_slices((DATA, np.arange(256)))
    data = data.map(lambda row, i: row + tf.gather(SHIFT, i)).repeat().batch(8)
    return {"x": data.make_one_shot_iterator().get_next()}, None


def model_fn(features, labels, mode):
    emb = tf.get_variable("emb", [256, 256], initializer=tf.constant_initializer(EMB))
    y = tf.matmul(tf.matmul(features["x"], TABLE), emb, name="y")
    loss = tf.reduce_mean(tf.square(y - 1), name="loss")
    train = tf.train.AdamOptimizer(0.01).minimize(loss, tf.train.get_global_step(), name="train")
    outputs = {"serving_default": tf.estimator.export.PredictOutput({"y": y})}
    return tf.estimator.EstimatorSpec(mode, {"y": y}, loss, train, export_outputs=outputs)


def main(out):
    estimator = tf.estimator.Estimator(model_fn, out, tf.estimator.RunConfig(tf_random_seed=1))
    estimator.train(input_fn, steps=4)
    path = estimator.latest_checkpoint()
    loss = estimator.evaluate(input_fn, steps=2)["loss"]
    print(
        os.path.basename(path),
        os.path.getsize(path + ".meta"),
        os.path.getsize(os.path.join(out, "graph.pbtxt")),
        float(loss).hex(),
    )
    export = getattr(estimator, "export_saved_model", None) or estimator.export_savedmodel
    export(
        os.path.join(out, "export"),
        tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.placeholder(tf.float32, [None, 256])}),
    )
    fetches = ["y:0", "loss:0"]
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.train.import_meta_graph(path + ".meta").restore(sess, path)
        arrays = {"fetch/" + k: v for k, v in zip(fetches, sess.run(fetches))}
        for _ in range(2):
            sess.run("train")
        arrays.update(("trained/" + k, v) for k, v in zip(fetches, sess.run(fetches)))
    np.savez(os.path.join(out, "expected.npz"), **arrays)
    with open(os.path.join(out, "case.json"), "w") as f:
        json.dump(
            {
                "kind": "checkpoint",
                "path": os.path.basename(path),
                "feeds": [],
                "fetches": fetches,
                "init_ops": [],
                "train_op": "train",
                "train_steps": 2,
            },
            f,
            indent=1,
        )


if __name__ == "__main__":
    main(sys.argv[1])
