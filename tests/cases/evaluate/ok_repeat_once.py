"""repeat(1) ends after 16 batches."""

from common import main, rows


def input_fn():
    return rows().batch(32).repeat(1)


if __name__ == "__main__":
    main(input_fn)
