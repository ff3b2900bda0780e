"""Saves in many ways, each into a subfolder of the working folder, and restores each."""

import os

import numpy as np
from graph_mode import tf

table = tf.constant(np.random.RandomState(0).rand(256, 256).astype(np.float32))
with tf.device("/cpu:0"):
    scale = tf.Variable(1.0, name="scale")
with tf.device("/cpu:1"):
    shift = tf.Variable(0.0, name="shift")
total = tf.add(tf.reduce_sum(table * scale), shift, name="total")
session = tf.Session(config=tf.ConfigProto(device_count={"CPU": 2}))
session.run(tf.global_variables_initializer())

WAYS = {
    "name/model.ckpt": ({}, {}),
    "slash/": ({}, {}),
    "slash_step/": ({}, {"global_step": 7}),
    "dots/../dots/./model": ({}, {}),
    os.path.abspath("absolute/model"): ({"save_relative_paths": True}, {}),
    "sharded/model": ({"sharded": True}, {}),
    "latest/model": ({}, {"latest_filename": "best"}),
    "suffix/model": ({}, {"meta_graph_suffix": "graph"}),
    "no_graph/model": ({}, {"write_meta_graph": False, "write_state": False}),
    "padded/model": ({"pad_step_number": True}, {"global_step": 3}),
}
for prefix, (of_saver, of_save) in WAYS.items():
    os.mkdir(os.path.relpath(prefix + "x").partition("/")[0])
    saver = tf.train.Saver(**of_saver)
    for _ in range(2):
        saved = saver.save(session, prefix, **of_save)
    saver.restore(session, saved)
    print(saved.replace(os.getcwd(), ""), sorted(tf.train.NewCheckpointReader(saved).get_variable_to_shape_map()))
os.mkdir("kept")
saver = tf.train.Saver(max_to_keep=2, sharded=True)
for step in range(4):
    saver.save(session, "kept/model", step)
