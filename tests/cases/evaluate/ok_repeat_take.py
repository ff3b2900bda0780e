"""take() ends an endless dataset after 16 batches."""

from common import main, rows


def input_fn():
    return rows().batch(32).repeat().take(16)


if __name__ == "__main__":
    main(input_fn)
