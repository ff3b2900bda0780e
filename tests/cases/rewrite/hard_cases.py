"""Graphs that hold a large Const in an awkward place.  Usage: hard_cases.py OUT_DIR [CASE ...]

Writes OUT_DIR/CASE/ with the model, case.json and expected.npz. In the .npz, "feed/NAME" is an
input, "fetch/NAME" the value after restore and init_ops, and "trained/NAME" the value after
train_steps more runs of train_op. A case that this TensorFlow cannot build is skipped.
"""

import collections
import json
import os
import sys

import numpy as np
import tensorflow as tf

if tf.__version__.startswith("2"):
    tf = tf.compat.v1
    tf.disable_v2_behavior()

N = 128
BIG = (np.random.RandomState(0).randn(N, N) / 12).astype(np.float32)
X = np.random.RandomState(1).randn(4, N).astype(np.float32)
CASES = collections.OrderedDict()


class Unsupported(Exception):
    pass


def case(fn):
    CASES[fn.__name__] = fn
    return fn


def big(name="big"):
    return tf.constant(BIG, name=name)


@case
def plain(x, opt):
    return tf.matmul(x, big())


@case
def duplicates(x, opt):
    return tf.matmul(tf.matmul(tf.matmul(x, big()), big()), big())


@case
def divide_by_const(x, opt):
    # Grappler turns a division by a Const into a multiplication by its reciprocal.
    return tf.matmul(x, tf.matmul(x, x, transpose_a=True) / big())


@case
def init_variable(x, opt):
    return tf.matmul(x, tf.Variable(BIG, name="emb"))


@case
def init_constant_initializer(x, opt):
    return tf.matmul(x, tf.get_variable("emb", [N, N], initializer=tf.constant_initializer(BIG), use_resource=True))


@case
def init_with_moving_average(x, opt):
    # The shadow variable's initializer reads the same Const through initialized_value().
    v = tf.Variable(BIG, name="emb")
    tf.train.ExponentialMovingAverage(0.9).apply([v])
    return tf.matmul(x, v)


@case
def init_local_variable(x, opt):
    # A local variable is not in the checkpoint: the Const is the only copy of its value.
    v = tf.Variable(BIG, trainable=False, collections=[tf.GraphKeys.LOCAL_VARIABLES], name="emb")
    opt["init_ops"] = [tf.local_variables_initializer().name]
    return tf.matmul(x, v)


@case
def while_v1(x, opt):
    return tf.while_loop(lambda i, h: i < 3, lambda i, h: (i + 1, tf.tanh(tf.matmul(h, big()))), [0, x])[1]


@case
def cond_v1(x, opt):
    return tf.cond(tf.size(x) > 0, lambda: tf.matmul(x, big()), lambda: tf.matmul(x, tf.constant(BIG * 2)))


@case
def nested_v1(x, opt):
    def outer(i, h):
        return i + 1, tf.cond(i > 0, lambda: while_v1(h, opt), lambda: h)

    return tf.while_loop(lambda i, h: i < 3, outer, [0, x])[1]


@case
def control_flow_v2(x, opt):
    if not hasattr(tf, "enable_control_flow_v2"):
        raise Unsupported()
    tf.enable_control_flow_v2()
    return cond_v1(while_v1(x, opt), opt)


@case
def dataset_one_shot(x, opt):
    # make_one_shot_iterator copies the Const into a FunctionDef and leaves the original behind.
    return x * tf.data.Dataset.from_tensor_slices(BIG).repeat().batch(4).make_one_shot_iterator().get_next()


@case
def dataset_initializable(x, opt):
    it = tf.data.Dataset.from_tensor_slices(BIG).repeat().batch(4).make_initializable_iterator()
    opt["init_ops"] = [it.initializer.name]
    return x * it.get_next()


@case
def dataset_map_closure(x, opt):
    it = tf.data.Dataset.range(N).repeat().map(lambda i: tf.gather(BIG, i)).batch(4).make_initializable_iterator()
    opt["init_ops"] = [it.initializer.name]
    return x * it.get_next()


@case
def string_table(x, opt):
    from tensorflow.python.ops import lookup_ops

    words = [f"word{i:06d}" for i in range(8000)]
    table = lookup_ops.HashTable(
        lookup_ops.KeyValueTensorInitializer(tf.constant(words), tf.constant(np.arange(8000, dtype=np.int64))), -1
    )
    opt["init_ops"] = [tf.tables_initializer().name]
    return x * tf.cast(table.lookup(tf.constant(["word000007", "word000002", "?", "word000001"])), tf.float32)[:, None]


@case
def shape_argument(x, opt):
    # The static shape of the result comes from the value of the Const.
    opt["min_bytes_for_consts"] = {"target_shape": 8}
    return tf.reshape(tf.matmul(x, big()), tf.constant([4, N], name="target_shape"), name="reshaped")


@case
def colocated(x, opt):
    with tf.device("/cpu:0"):
        anchor = tf.Variable(1.0, name="anchor")
    with tf.colocate_with(anchor):
        c = big()
    with tf.colocate_with(c):
        return tf.matmul(x, c) * anchor


@case
def duplicates_two_devices(x, opt):
    opt["cpu_devices"] = 2
    for device in ("/cpu:0", "/cpu:1"):
        with tf.device(device):
            x = tf.matmul(x, big())
    return x


@case
def splat(x, opt):
    # One float_val stands for 4 MiB; a short list is padded with its last value.
    return tf.matmul(tf.matmul(x, tf.constant(0.001, shape=[N, 8192])), tf.constant([0.002, 0.001], shape=[8192, N]))


@case
def sharded_partitioned(x, opt):
    opt["sharded"] = True
    with tf.device("/cpu:0"):
        v = tf.get_variable("part", [N, N], partitioner=tf.fixed_size_partitioner(3))
    return tf.matmul(tf.matmul(x, big()), tf.convert_to_tensor(v))


@case
def multiple_savers(x, opt):
    v = tf.Variable(1.0, name="only")
    tf.add_to_collection(tf.GraphKeys.SAVERS, tf.train.Saver([v], name="partial"))
    opt["second_saver"] = True
    return tf.matmul(x, big()) * v


@case
def random_ops(x, opt):
    # Seeded through the graph seed: the op seeds are stored in the nodes' attributes.
    return tf.nn.dropout(tf.matmul(x, big()), 0.5)


@case
def random_unseeded(x, opt):
    tf.get_default_graph().seed = None
    opt["deterministic"] = False
    return random_ops(x, opt)


@case
def frozen(x, opt):
    opt["kind"] = "frozen"
    return tf.matmul(x, tf.Variable(BIG, name="emb"))


@case
def saved_model(x, opt):
    opt["kind"] = "saved_model"
    return tf.matmul(string_table(x, opt), big())


def write(out, arrays, spec):
    np.savez(os.path.join(out, "expected.npz"), **arrays)
    with open(os.path.join(out, "case.json"), "w") as f:
        json.dump(spec, f, indent=1, sort_keys=True)


def build(name, out):
    tf.set_random_seed(1)
    opt = {"kind": "checkpoint", "init_ops": [], "deterministic": True, "path": "model.ckpt"}
    x = tf.placeholder(tf.float32, [None, N], name="x")
    scale = tf.Variable(np.ones(N, np.float32), name="scale")
    y = tf.identity(CASES[name](x * scale, opt), name="y")
    loss = tf.reduce_mean(tf.square(tf.tanh(y) - 0.5), name="loss")
    train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss, name="train")
    init = tf.global_variables_initializer()
    saver = tf.train.Saver(sharded=opt.pop("sharded", False), save_relative_paths=True)
    if opt.pop("second_saver", False):
        tf.add_to_collection(tf.GraphKeys.SAVERS, tf.train.Saver(name="best"))
    if opt.pop("unlisted_saver", False):
        tf.train.Saver(name="unlisted")
    os.makedirs(out, exist_ok=True)
    feeds, fetches, prefix = (
        {"x:0": X},
        [y.name, loss.name, *opt.get("more_fetches", ())],
        os.path.join(out, "model.ckpt"),
    )
    opt.update(feeds=["x:0"], fetches=fetches, train_op=train.name, train_steps=2, global_init_op=init.name)
    arrays = {"feed/x:0": X}
    config = tf.ConfigProto(device_count={"CPU": opt.get("cpu_devices", 1)})

    def record(sess, label):
        arrays.update((label + "/" + k, v) for k, v in zip(fetches, sess.run(fetches, feeds)))

    with tf.Session(config=config) as sess:
        sess.run(init)
        sess.run(opt["init_ops"])
        sess.run(train, feeds)
        if opt["kind"] == "checkpoint":
            saver.save(sess, prefix)
        else:
            record(sess, "fetch")
            if opt["kind"] == "frozen":
                graph_def = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y", "loss"])
                tf.train.write_graph(graph_def, out, "frozen.pb", as_text=False)
                opt.update(path="frozen.pb", train_op=None, global_init_op=None)
            else:
                builder = tf.saved_model.builder.SavedModelBuilder(os.path.join(out, "export"))
                signature = tf.saved_model.signature_def_utils.predict_signature_def({"x": x}, {"y": y})
                builder.add_meta_graph_and_variables(
                    sess, ["serve"], {"serving_default": signature}, main_op=tf.tables_initializer(name="main")
                )
                builder.save()
                opt.update(path="export", init_ops=[], train_op=None, tags=["serve"])
            write(out, arrays, opt)
            return
    # A new session rewinds iterators and seeded random ops.
    with tf.Session(config=config) as sess:
        saver.restore(sess, prefix)
        sess.run(opt["init_ops"])
        record(sess, "fetch")
        for _ in range(2):
            sess.run(train, feeds)
        record(sess, "trained")
    write(out, arrays, opt)


if __name__ == "__main__":
    for case_name in sys.argv[2:] or CASES:
        try:
            with tf.Graph().as_default():
                build(case_name, os.path.join(sys.argv[1], case_name))
        except Unsupported:
            print("skipped", case_name)
        finally:
            if hasattr(tf, "disable_control_flow_v2"):
                tf.disable_control_flow_v2()
