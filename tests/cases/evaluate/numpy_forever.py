"""numpy_input_fn(num_epochs=None) feeds its queue from a Python thread without end."""

from common import X, Y, main, tf


def input_fn():
    return tf.estimator.inputs.numpy_input_fn({"x": X}, Y, batch_size=32, num_epochs=None, shuffle=False)()


if __name__ == "__main__":
    main(input_fn)
