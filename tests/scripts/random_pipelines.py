"""Writes seeded random pipelines as graphs, and prints how many rows each really gives. Usage: FOLDER COUNT MOST"""

import json
import random
import sys

from graph_mode import initializable, tf

folder, count, most = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
Dataset, more = tf.data.Dataset, tf.data.experimental


def coin():
    return tf.random_uniform([], seed=1) < 0.6


def pipeline(pick, depth):
    """With whether it may be endless: to drop every row of such a one would hang this script."""
    if not depth:
        return Dataset.range(pick([0, 1, 2, 5])), False
    data, is_long = pipeline(pick, depth - 1)

    def joined(join):
        other, is_other_long = pipeline(pick, pick(range(depth)))
        return join(other), is_long or is_other_long

    steps = [
        lambda: (data.repeat(), True),
        lambda: (data.repeat(), True),
        lambda: (data.repeat(pick([0, 1, 2])), is_long),
        lambda: (data.take(pick([0, 1, 3])), False),
        lambda: (data.skip(pick([1, 3])), is_long),
        lambda: (data.shuffle(3, seed=2), is_long),
        lambda: (data.map(lambda row: tf.cast(coin(), tf.int64)), is_long),
        lambda: (data.filter(lambda _: coin()), is_long),
        lambda: (data.batch(2, drop_remainder=pick([True, False])).map(tf.reduce_sum), is_long),
        lambda: (data.shard(2, 1), is_long),
        lambda: (data.apply(more.enumerate_dataset()).map(lambda _, row: row), is_long),
        lambda: (data.window(2).flat_map(lambda window: window), is_long),
        lambda: (data.apply(more.group_by_window(lambda row: row % 2, lambda _, rows: rows.repeat(), 2)), True),
        lambda: (data.apply(more.group_by_window(lambda row: row % 2, lambda _, rows: rows.take(1), 2)), is_long),
        lambda: (data.apply(more.take_while(lambda row: row < 2)), is_long),
        lambda: (data.flat_map(lambda row: Dataset.from_tensors(row).repeat(2)), is_long),
        lambda: joined(data.concatenate),
        lambda: joined(lambda other: Dataset.zip((data, other)).map(tf.add)),
    ]
    if not is_long:
        steps += [
            lambda: (data.filter(lambda row: row > 0), False),
            lambda: (data.flat_map(lambda row: Dataset.range(tf.minimum(row, 2))), False),
            lambda: (data.flat_map(lambda row: Dataset.range(row).repeat()), True),
            lambda: (data.cache(), False),
        ]
    return pick(steps)()


found = []
for seed in range(count):
    with tf.Graph().as_default() as graph, tf.Session() as session:
        generator = random.Random(seed)
        data, _ = pipeline(generator.choice, generator.randint(1, 5))
        tf.identity(initializable(data).get_next(), name="row")
        tf.train.write_graph(graph, folder, f"{seed}.pb", as_text=False)
        counter = initializable(data.take(most).batch(most).map(tf.size))
        session.run(counter.initializer)
        try:
            found.append(int(session.run(counter.get_next())))
        except tf.errors.OutOfRangeError:
            found.append(0)
print(json.dumps(found))
