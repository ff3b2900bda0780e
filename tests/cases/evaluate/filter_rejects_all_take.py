"""take() does not end a dataset whose filter rejects every row of an endless source."""

from common import main, rows


def input_fn():
    return rows().repeat().filter(lambda features, label: label > 1).take(500).batch(32)


if __name__ == "__main__":
    main(input_fn)
