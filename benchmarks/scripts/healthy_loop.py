"""A loop that leaks nothing. Usage: healthy_loop.py overhead|memory"""

import statistics
import sys
import time

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
size = tf.placeholder(tf.int32, [])
work, nothing = tf.reduce_sum(tf.tanh(tf.fill([size], 0.5))), tf.no_op()
session = tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1))


def seconds_per_step(run: object, elements: int) -> float:
    started = time.perf_counter()
    for _ in range(50):
        run(session, work, {size: elements})
    return (time.perf_counter() - started) / 50


def resident_bytes() -> int:
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * 4096


if sys.argv[1] == "overhead":
    # Turns with and without the hook alternate in one process, so that a noisy machine slows both alike.
    traced, plain, elements = tf.Session.run, tf.Session.run.__wrapped__, 50_000
    while min(seconds_per_step(plain, elements) for _ in range(3)) < 0.0009:
        elements += elements // 10
    pairs = [(seconds_per_step(traced, elements), seconds_per_step(plain, elements)) for _ in range(150)]
    print("figure step", statistics.median(pair[1] for pair in pairs))
    print("figure ratio", statistics.median(pair[0] / pair[1] for pair in pairs))
else:
    for step in range(1_000_000):
        session.run(nothing)
        if step == 50_000:
            print("figure early", resident_bytes())
    print("figure late", resident_bytes())
