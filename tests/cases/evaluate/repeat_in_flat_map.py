"""The endless repeat() sits inside the function given to flat_map()."""

from common import main, rows, tf


def input_fn():
    return tf.data.Dataset.range(2).flat_map(lambda _: rows().repeat()).batch(32)


if __name__ == "__main__":
    main(input_fn)
