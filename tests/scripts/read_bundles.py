"""Prints the bytes of every tensor in these checkpoints, in hex, as JSON. Usage: read_bundles.py PREFIX..."""

import json
import sys

from graph_mode import tf

contents = {}
for prefix in sys.argv[1:]:
    reader = tf.train.NewCheckpointReader("./" + prefix)
    arrays = {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}
    contents[prefix] = {
        name: (b"|".join(array) if array.dtype == object else array.tobytes()).hex() for name, array in arrays.items()
    }
print(json.dumps(contents))
