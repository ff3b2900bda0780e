"""Inputs that look endless and are not. Each is evaluated from a line of its own."""

import itertools

from common import X, Y, estimator, rows, tempfile, tf, train_input_fn

TYPES, SHAPES = ({"x": tf.float32}, tf.int32), ({"x": [36]}, [])
used_up = (({"x": X[row]}, Y[row]) for row in range(64))
budget = iter(range(900))
calls = itertools.count()


def next_label():
    return Y[next(budget) % 2 :][:4]


class StopsItself(tf.train.SessionRunHook):
    def after_run(self, context, values):
        if next(calls) > 900:
            context.request_stop()


def fed_by_python():
    return {"x": tf.constant(X[:4])}, tf.reshape(tf.py_func(next_label, [], tf.int32), [4])


def epoch_limit():
    return {"x": tf.train.limit_epochs(tf.constant(X), 900)}, tf.constant(Y)


def one_iterator_ends():
    features, _ = rows().repeat().batch(1).make_one_shot_iterator().get_next()
    return features, rows().repeat(2).batch(1).make_one_shot_iterator().get_next()[1]


model = estimator(tempfile.mkdtemp())
model.train(train_input_fn, steps=5)
model.evaluate(lambda: rows().repeat(2).concatenate(rows().filter(lambda _, y: y > 1).repeat()).batch(1))
model.evaluate(lambda: tf.data.Dataset.from_generator(lambda: used_up, TYPES, SHAPES).repeat().batch(1))
model.evaluate(lambda: tf.data.Dataset.range(2).flat_map(lambda _: rows().repeat().take(500)).batch(1))
model.evaluate(lambda: rows().repeat().batch(1), hooks=[StopsItself()])
model.evaluate(fed_by_python)
model.evaluate(epoch_limit)
model.evaluate(one_iterator_ends)
