"""A filter after repeat() rejects every row, so IteratorGetNext never returns."""

from common import main, rows


def input_fn():
    return rows().repeat().filter(lambda features, label: label > 1).batch(32)


if __name__ == "__main__":
    main(input_fn)
