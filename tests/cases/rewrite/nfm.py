"""NFM whose inference() is called again before every save.  Usage: nfm.py OUT_DIR

Each call turns the pretrained sparse embedding into two more Const nodes, so every
.meta is larger than the last. Resumes from OUT_DIR if it holds a checkpoint.
"""

import json
import os
import sys

import numpy as np
import tensorflow as tf

if tf.__version__.startswith("2"):
    tf = tf.compat.v1
    tf.disable_v2_behavior()

ROWS, DIM = 4096, 16
rng = np.random.RandomState(0)
INDICES = np.argwhere(np.ones((ROWS, DIM))).astype(np.int64)
VALUES = rng.randn(ROWS * DIM).astype(np.float32)
W0 = rng.randn(DIM, 1).astype(np.float32)


def sparse_embedding(weights_indices, weights_values, ids):
    indices = tf.convert_to_tensor(weights_indices, dtype=tf.int64)
    values = tf.convert_to_tensor(weights_values, dtype=tf.float32)
    shape = tf.convert_to_tensor([ROWS, DIM], dtype=tf.int64)
    # tf.sparse.to_dense under the name that TensorFlow 1.6 also has.
    weights = tf.sparse_tensor_to_dense(
        tf.SparseTensor(indices, values, shape), default_value=0, validate_indices=False
    )
    return tf.nn.embedding_lookup_sparse(weights, ids, None, partition_strategy="div", combiner="mean")


def inference(ids):
    sparse_ids = tf.SparseTensor(tf.where(ids >= 0), tf.reshape(ids, [-1]), tf.shape(ids, out_type=tf.int64))
    with tf.variable_scope("sparse_feature_embedding_item"):
        hidden = tf.nn.leaky_relu(sparse_embedding(INDICES, VALUES, sparse_ids))
    with tf.variable_scope("head", reuse=tf.AUTO_REUSE):
        w = tf.get_variable("w", [DIM, 1], initializer=tf.constant_initializer(W0))
    return tf.matmul(hidden + 0.5 * tf.square(hidden), w)


def main(out):
    os.makedirs(out, exist_ok=True)
    ids = tf.placeholder(tf.int64, [None, 3], name="ids")
    labels = tf.placeholder(tf.float32, [None, 1], name="labels")
    logits = tf.identity(inference(ids), name="logits")
    loss = tf.reduce_mean(tf.square(logits - labels), name="loss")
    step = tf.train.get_or_create_global_step()
    train = tf.train.AdamOptimizer(0.01).minimize(loss, global_step=step, name="train")
    saver = tf.train.Saver(max_to_keep=None, save_relative_paths=True)
    feeds = {"ids:0": rng.randint(0, ROWS, (8, 3)).astype(np.int64), "labels:0": rng.randn(8, 1).astype(np.float32)}
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        if tf.train.latest_checkpoint(out):
            saver.restore(sess, tf.train.latest_checkpoint(out))
        for _ in range(5):
            for _ in range(4):
                last, _ = sess.run([loss, train], feeds)
            evaluated = sess.run(inference(ids), feeds)
            path = saver.save(sess, os.path.join(out, "model.ckpt"), global_step=step)
            print(
                os.path.basename(path), os.path.getsize(path + ".meta"), float(last).hex(), float(evaluated.sum()).hex()
            )
        fetches = [logits.name, loss.name]
        arrays = {"feed/" + k: v for k, v in feeds.items()}
        arrays.update(("fetch/" + k, v) for k, v in zip(fetches, sess.run(fetches, feeds)))
        for _ in range(2):
            sess.run(train, feeds)
        arrays.update(("trained/" + k, v) for k, v in zip(fetches, sess.run(fetches, feeds)))
    np.savez(os.path.join(out, "expected.npz"), **arrays)
    with open(os.path.join(out, "case.json"), "w") as f:
        json.dump(
            {
                "kind": "checkpoint",
                "path": os.path.basename(path),
                "feeds": sorted(feeds),
                "fetches": fetches,
                "init_ops": [],
                "train_op": train.name,
                "train_steps": 2,
            },
            f,
            indent=1,
        )


if __name__ == "__main__":
    main(sys.argv[1])
