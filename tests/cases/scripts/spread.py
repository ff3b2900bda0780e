"""Estimators beyond one device. Usage: spread.py mirrored|exporter|chief|session"""

import json
import os
import socket
import sys

from common import model_fn, rows, tf, train_input_fn

case = sys.argv[1]


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def serve():
    x = tf.placeholder(tf.float32, [None, 1])
    return tf.estimator.export.ServingInputReceiver({"x": x}, {"x": x})


def small_model_fn(features, mode):
    output = features["x"] * tf.get_variable("weight", [])
    loss = tf.reduce_mean(output)
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    outputs = {"y": tf.estimator.export.PredictOutput({"y": output})}
    return tf.estimator.EstimatorSpec(mode, {"y": output}, loss, step, export_outputs=outputs)


def ones(epochs=1):
    return tf.data.Dataset.from_tensor_slices({"x": tf.ones([8, 1])}).repeat(epochs).batch(4)


def tensors():
    return ones().make_one_shot_iterator().get_next()


if case == "mirrored":
    strategy = tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"])
    devices = tf.ConfigProto(device_count={"CPU": 2}, allow_soft_placement=True)
    config = tf.estimator.RunConfig(train_distribute=strategy, eval_distribute=strategy, session_config=devices)
    model = tf.estimator.Estimator(small_model_fn, config=config).train(lambda: ones(None), steps=10**9)
    model.evaluate(ones)
    model.evaluate(lambda: ones(None))  # the input
elif case == "exporter":
    evaluation = tf.estimator.EvalSpec(tensors, exporters=tf.estimator.FinalExporter("final", serve))
    model = tf.estimator.Estimator(small_model_fn)
    result = tf.estimator.train_and_evaluate(model, tf.estimator.TrainSpec(tensors, 2), evaluation)
    (export,) = os.listdir(model.model_dir + "/export/final")
    print("returned", result and (sorted(result[0]), [os.path.basename(path).decode() == export for path in result[1]]))
else:
    cluster = {"chief": [free_address()], "ps": [free_address()]}
    server = tf.train.Server(cluster, job_name="ps", task_index=0)
    if case == "session":
        tf.Session(server.target)
    os.environ["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": {"type": "chief", "index": 0}})
    training, evaluation = tf.estimator.TrainSpec(train_input_fn), tf.estimator.EvalSpec(lambda: rows().batch(32))
    tf.estimator.train_and_evaluate(tf.estimator.Estimator(model_fn), training, evaluation)
    assert "cluster" in os.environ["TF_CONFIG"]
