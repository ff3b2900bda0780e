"""An endless TextLineDataset: the length of the source is unknown to tf.data."""

from common import csv_file, main, parse, tf


def input_fn():
    return tf.data.TextLineDataset(csv_file()).map(parse).batch(32).repeat()


if __name__ == "__main__":
    main(input_fn)
