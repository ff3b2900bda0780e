"""An evaluation that never ends. It says when its first step began."""

import time

import tensorflow.compat.v1 as tf


class Clock(tf.train.SessionRunHook):
    def after_create_session(self, *_: object) -> None:
        print("figure first_step", time.time())


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    return tf.estimator.EstimatorSpec(mode, loss=tf.cast(features, tf.float32) * tf.get_variable("scale", []))


tf.estimator.Estimator(model_fn).evaluate(lambda: tf.data.Dataset.range(9).repeat(), hooks=[Clock()])
