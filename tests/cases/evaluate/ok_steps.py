"""The dataset is endless, but evaluate(steps=16) stops it."""

from common import main, rows


def input_fn():
    return rows().batch(32).repeat()


if __name__ == "__main__":
    main(input_fn, steps=16)
