"""string_input_producer without num_epochs cycles through its files without end."""

from common import csv_file, main, parse, tf


def input_fn():
    files = tf.train.string_input_producer([csv_file()])
    _, line = tf.TextLineReader().read(files)
    features, label = parse(line)
    x, y = tf.train.batch([features["x"], label], 32, allow_smaller_final_batch=True)
    return {"x": x}, y


if __name__ == "__main__":
    main(input_fn)
