"""Writes one checkpoint with a number, strings, a partitioned variable and an iterator's state. Usage: PREFIX"""

import sys

from graph_mode import tf

tf.Variable([1.5, 2.5], name="number")
tf.Variable([b"", b"x" * 200, *(str(number) for number in range(30000))], name="strings")
tf.get_variable("parts", [4, 2], partitioner=tf.fixed_size_partitioner(2))
iterator = tf.data.make_initializable_iterator(tf.data.Dataset.range(9).batch(2))
state = tf.data.experimental.make_saveable_from_iterator(iterator)
with tf.Session() as session:
    session.run([tf.global_variables_initializer(), iterator.initializer])
    tf.train.Saver([*tf.global_variables(), state]).save(session, sys.argv[1])
