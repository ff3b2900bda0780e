"""zip() ends with its shortest input."""

from common import X, Y, main, tf


def input_fn():
    features = tf.data.Dataset.from_tensor_slices({"x": X}).repeat()
    labels = tf.data.Dataset.from_tensor_slices(Y)
    return tf.data.Dataset.zip((features, labels)).batch(32)


if __name__ == "__main__":
    main(input_fn)
