"""An endless dataset behind make_one_shot_iterator(), which moves the pipeline into a graph function."""

from common import main, rows


def input_fn():
    return rows().batch(32).repeat().make_one_shot_iterator().get_next()


if __name__ == "__main__":
    main(input_fn)
