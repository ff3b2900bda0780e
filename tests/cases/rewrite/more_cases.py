"""Further awkward constants, written in the same way. Usage: more_cases.py OUT_DIR"""

import os
import sys

import numpy as np
from hard_cases import BIG, CASES, big, build, tf

COUNT = 70000


def every_dtype(x, opt):
    random = np.random.RandomState(2)
    dtypes = [tf.float16, tf.bfloat16, tf.float64, tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.bool]
    dtypes += [tf.complex64, tf.complex128, tf.qint8, tf.quint8, tf.qint32]
    dtypes += [] if tf.__version__.startswith("1.6") else [tf.uint32, tf.uint64]
    constants = []
    for dtype in dtypes:
        numbers = random.randint(0, 2 if dtype == tf.bool else 100, COUNT) - (50 if dtype in (tf.int8, tf.int64) else 0)
        if dtype == tf.bfloat16:
            tensor = tf.make_tensor_proto(0, tf.float16, [COUNT])
            tensor.dtype, tensor.half_val[:] = dtype.as_datatype_enum, (numbers + 16000).tolist()
            attrs = {"value": tf.AttrValue(tensor=tensor), "dtype": tf.AttrValue(type=tensor.dtype)}
            made = tf.get_default_graph().create_op("Const", [], [dtype], name="bfloat16", attrs=attrs)
            constants.append(tf.cast(made.outputs[0], tf.float32))
        else:
            constants.append(tf.constant(numbers.astype(dtype.as_numpy_dtype), dtype, name=dtype.name))
    constants.append(tf.constant([[f"caf\xe9 {number}" * (number % 30), ""] for number in range(900)], name="strings"))
    constants.append(tf.constant(random.bytes(COUNT) + b"\0", name="blob"))
    constants.append(tf.constant(random.rand(COUNT).tolist(), shape=[COUNT + 9], name="padded"))
    opt["more_fetches"] = [constant.name for constant in constants]
    return x


def control_input(x, opt):
    with tf.control_dependencies([tf.assert_positive(tf.size(x))]):
        return tf.matmul(x, big())


def init_and_operand(x, opt):
    value = big()
    return tf.matmul(tf.matmul(x, tf.Variable(value, name="emb")), value)


def init_twice(x, opt):
    return tf.matmul(tf.matmul(x, tf.Variable(BIG, name="emb")), tf.Variable(BIG, name="emb"))


def init_through_cast(x, opt):
    return tf.matmul(x, tf.Variable(tf.cast(BIG.astype(np.float64), tf.float32), name="emb"))


def init_computed(x, opt):
    doubled = big() * 2
    return tf.matmul(tf.matmul(x, tf.Variable(doubled, name="emb")), doubled)


def unlisted_saver(x, opt):
    opt["unlisted_saver"] = True
    return tf.matmul(x, big())


def loop_in_loop_with_gradients(x, opt):
    def inner(h):
        return tf.while_loop(
            lambda j, g: j < 2, lambda j, g: (j + 1, tf.tanh(tf.matmul(g, big()))), [0, h], parallel_iterations=3
        )[1]

    return tf.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, inner(h) + tf.reduce_sum(big(), 0)), [0, x])[1]


if __name__ == "__main__":
    for case in (
        every_dtype, control_input, init_and_operand, init_twice, init_through_cast, init_computed, unlisted_saver,
        loop_in_loop_with_gradients,
    ):  # fmt: skip
        CASES[case.__name__] = case
        with tf.Graph().as_default():
            build(case.__name__, os.path.join(sys.argv[1], case.__name__))
