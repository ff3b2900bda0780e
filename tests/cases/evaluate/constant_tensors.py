"""Constant tensors never raise OutOfRangeError."""

from common import X, Y, main, tf


def input_fn():
    return {"x": tf.constant(X)}, tf.constant(Y)


if __name__ == "__main__":
    main(input_fn)
