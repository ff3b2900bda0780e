"""Graph-mode loops. Usage: graph_leaks.py CASE leak|healthy

A line to blame ends with a comment that names its case.
"""

import hashlib
import os
import sys
import tempfile

import numpy as np
from graph_mode import one_shot, tf

CASE, LEAKS = sys.argv[1], sys.argv[2] == "leak"
random = np.random.RandomState(0)
tf.set_random_seed(1)


def started():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def nfm():
    pairs, numbers = np.argwhere(np.ones((512, 16))).astype(np.int64), random.rand(512 * 16).astype(np.float32)

    def inference(ids):
        indices = tf.convert_to_tensor(pairs)  # nfm
        values = tf.convert_to_tensor(numbers)  # nfm
        weights = tf.sparse_tensor_to_dense(tf.SparseTensor(indices, values, [512, 16]))
        return tf.reduce_sum(tf.nn.embedding_lookup(weights, ids))

    score = inference([1, 2]) * tf.Variable(1.0)
    session = started()
    for step in range(40):
        session.run(inference([1, 2]) if LEAKS and step % 10 == 9 else score)


def tagger():
    path = tempfile.mkstemp()[1]
    with tf.python_io.TFRecordWriter(path) as writer:
        for length in range(2, 30):
            ids = tf.train.Feature(int64_list=tf.train.Int64List(value=random.randint(0, 50, length).tolist()))
            writer.write(tf.train.Example(features=tf.train.Features(feature={"ids": ids})).SerializeToString())

    def parse(record):
        return tf.parse_single_example(record, {"ids": tf.VarLenFeature(tf.int64)})["ids"].values

    iterator = one_shot(tf.data.TFRecordDataset(path).map(parse).repeat().padded_batch(4, [None]))
    table = tf.get_variable("table", [50, 8])

    def embed():
        ids = iterator.get_next()  # tagger
        return tf.nn.embedding_lookup(table, ids)  # tagger

    inputs, embedded = tf.placeholder(tf.float32, [None, None, 8]), embed()
    cells = [tf.nn.rnn_cell.GRUCell(4) for _ in range(2)]
    outputs, _ = tf.nn.bidirectional_dynamic_rnn(*cells, inputs, dtype=tf.float32)
    train = tf.train.AdamOptimizer().minimize(tf.reduce_sum(tf.concat(outputs, 2)))
    session = started()
    for _ in range(20):
        session.run(train, {inputs: session.run(embed() if LEAKS else embedded)})


def rare():
    rate = tf.Variable(1.0)
    noisy = rate * tf.random_uniform([])
    saver, folder, session = tf.train.Saver(max_to_keep=1), sys.argv[3], started()
    seen = hashlib.sha256()
    for epoch in range(4):
        for _ in range(50):
            seen.update(session.run(noisy).tobytes())
        if LEAKS:
            session.run(rate.assign(1 / (epoch + 2)))  # rare
        saver.save(session, os.path.join(folder, "model.ckpt"), 100 * (epoch + 1))
        saver.restore(session, tf.train.latest_checkpoint(folder))
    seen.update(session.run(tf.square(noisy) + 1).tobytes())
    print("result", seen.hexdigest())


def imports():
    with tf.Graph().as_default() as other:
        tf.square(tf.constant(2.0), name="result")
    session = started()
    for _ in range(5):
        if not LEAKS:
            tf.reset_default_graph()
            session = started()
        (result,) = tf.import_graph_def(other.as_graph_def(), return_elements=["result:0"])  # imports
        session.run(result)


def keras():
    for _ in range(4):
        if not LEAKS:
            tf.keras.backend.clear_session()
        model = tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=(3,))])  # keras
        model.compile("sgd", "mse")
        model.fit(random.rand(64, 3), random.rand(64, 2), verbose=0)


def cache():
    rows = tf.data.Dataset.range(20).map(lambda number: tf.fill([50_000], number))
    rows = rows.repeat().cache() if LEAKS else rows.cache().repeat()  # cache
    row, session = one_shot(rows).get_next(), started()
    for _ in range(200):
        session.run(row)


def embeds():
    array = random.rand(300, 100)
    {
        "variable": lambda: tf.Variable(array),
        "initializer": lambda: tf.get_variable("v", array.shape, initializer=tf.constant_initializer(array)),
        "dataset": lambda: tf.data.Dataset.from_tensor_slices(array),
        "operand": lambda: one_shot(tf.data.Dataset.range(2).map(lambda row: tf.gather(array, row))),
    }[sys.argv[2]]()


def dies_early():
    tf.constant(random.rand(300, 1000))  # dies_early
    raise MemoryError("no room")


globals()[CASE]()
