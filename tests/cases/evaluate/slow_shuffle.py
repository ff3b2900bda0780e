"""The shuffle buffer takes about 12 s to fill; evaluate() then finishes normally."""

import time

from common import X, Y, main, tf


def generate():
    for i in range(500):
        time.sleep(0.024)
        yield {"x": X[i]}, Y[i]


def input_fn():
    dataset = tf.data.Dataset.from_generator(generate, ({"x": tf.float32}, tf.int32), ({"x": [36]}, []))
    return dataset.shuffle(1000).batch(32)


if __name__ == "__main__":
    main(input_fn)
