"""zip() of an endless dataset and a file of unknown length ends with the file."""

from common import X, csv_file, main, parse, tf


def input_fn():
    features = tf.data.Dataset.from_tensor_slices({"x": X}).repeat()
    labels = tf.data.TextLineDataset(csv_file()).map(lambda line: parse(line)[1])
    return tf.data.Dataset.zip((features, labels)).batch(32)


if __name__ == "__main__":
    main(input_fn)
