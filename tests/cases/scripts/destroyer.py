"""Does all that it can to the model folder in its first argument, and then uses that folder."""

import glob
import os
import pathlib
import shutil
import sys

from common import model_fn, rows, tempfile, tf, train_input_fn

folder = sys.argv[1]
index = glob.glob(os.path.join(folder, "*.index"))[0]
other = tempfile.mkstemp()[1]

if sys.argv[2] == "destroy":
    os.remove(index)
    shutil.copy(other, index)
    pathlib.Path(index).unlink()
    shutil.copy(other, index)
    pathlib.Path(folder, "checkpoint").write_text("")
    tf.gfile.Remove(index)
    tf.gfile.Copy(other, index, overwrite=True)
    tf.gfile.Rename(index, other, overwrite=True)
    with tf.gfile.GFile(index, "w") as file:
        file.write("gone")
    os.rename(folder, folder + ".old")
    shutil.move(folder + ".old", folder + ".older")
    tf.gfile.DeleteRecursively(folder + ".older")
    shutil.rmtree(os.path.dirname(folder))
    os.makedirs(folder)
    os.remove(other)
    assert not os.path.exists(other)

model = tf.estimator.Estimator(model_fn, folder, tf.estimator.RunConfig(keep_checkpoint_max=1))
model.train(train_input_fn, steps=5)
model.evaluate(lambda: rows().batch(32))
assert model.model_dir == folder
