"""numpy_input_fn(num_epochs=1) closes its queue after one pass."""

from common import X, Y, main, tf


def input_fn():
    return tf.estimator.inputs.numpy_input_fn({"x": X}, Y, batch_size=32, num_epochs=1, shuffle=False)()


if __name__ == "__main__":
    main(input_fn)
