"""The ways of using tf.contrib.learn, each with very long training. Usage: learn.py CASE"""

import os
import sys
import tempfile

import numpy as np
import tensorflow as tf
from tensorflow.contrib.learn.python.learn import learn_runner

learn, case, folder = tf.contrib.learn, sys.argv[1], tempfile.mkdtemp()
ROWS = np.ones((64, 1), np.float32)


def rows(epochs):
    return learn.io.numpy_input_fn({"x": ROWS}, ROWS, 8, num_epochs=epochs)


def serve():
    examples = tf.placeholder(tf.string, [None])
    features = tf.parse_example(examples, {"x": tf.FixedLenFeature([1], tf.float32)})
    return learn.InputFnOps(features, None, {"examples": examples})


def regressor(column="x"):
    return learn.LinearRegressor([tf.contrib.layers.real_valued_column(column)], model_dir=folder)


def experiment(output_dir):
    export = learn.make_export_strategy(serve, default_output_alternative_key=None)
    return learn.Experiment(regressor(), rows(None), rows(1), eval_steps=None, export_strategies=[export])


if case == "monitor":
    monitor = learn.monitors.ValidationMonitor(input_fn=rows(None), every_n_steps=500)  # the input
    regressor().fit(input_fn=rows(None), steps=10**9, monitors=[monitor])
elif case == "arrays":
    model = learn.SKCompat(regressor(""))
    model.fit(ROWS, ROWS, steps=10**9)
    model.score(ROWS, ROWS)
    assert len(model.predict(ROWS)["scores"]) == 64
elif case == "predict":
    model = regressor().fit(input_fn=rows(None), steps=10**9)
    first, second = (model.predict_scores(input_fn=rows(epochs)) for epochs in (1, None))  # the input
    assert len(list(first)) == 64
    list(second)
else:
    learn_runner.run(experiment, folder, schedule="train_and_evaluate")
    assert os.listdir(folder + "/export/Servo")
    experiment(None).evaluate()
