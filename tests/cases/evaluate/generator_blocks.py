"""The generator yields three batches and then waits on a queue that nothing fills."""

import queue

from common import X, Y, main, tf


def generate():
    for i in range(96):
        yield {"x": X[i]}, Y[i]
    yield queue.Queue().get()


def input_fn():
    dataset = tf.data.Dataset.from_generator(generate, ({"x": tf.float32}, tf.int32), ({"x": [36]}, []))
    return dataset.batch(32)


if __name__ == "__main__":
    main(input_fn)
