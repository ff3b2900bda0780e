"""repeat() without a count never raises OutOfRangeError, so evaluate(steps=None) never returns."""

from common import main, rows


def input_fn():
    return rows().batch(32).repeat()


if __name__ == "__main__":
    main(input_fn)
