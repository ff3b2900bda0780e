"""repeat() of an empty dataset ends at once, so evaluate() reports metrics over no rows."""

from common import main, rows


def input_fn():
    return rows().filter(lambda features, label: label > 1).repeat().batch(32)


if __name__ == "__main__":
    main(input_fn)
