"""The TensorFlow 1 interface, whichever version is installed."""

import tensorflow

IS_V2 = tensorflow.__version__.startswith("2")
tf = tensorflow.compat.v1 if IS_V2 else tensorflow
if IS_V2:
    tf.disable_v2_behavior()


def one_shot(dataset):
    return tf.data.make_one_shot_iterator(dataset) if IS_V2 else dataset.make_one_shot_iterator()


def initializable(dataset):
    return tf.data.make_initializable_iterator(dataset) if IS_V2 else dataset.make_initializable_iterator()
