"""Prints which of the probe's declared hooks this TensorFlow has, and which it should have. Usage: PROBE_FOLDER"""

import importlib
import importlib.util
import json
import os
import sys

folder = sys.argv[1]
spec = importlib.util.spec_from_file_location(
    "probe", os.path.join(folder, "__init__.py"), submodule_search_locations=[folder]
)
sys.modules["probe"] = importlib.util.module_from_spec(spec)
compat, hooks = importlib.import_module("probe.compat"), importlib.import_module("probe.hooks")

targets = {}
for name, value in vars(compat).items():
    for target in value if isinstance(value, dict) and name.isupper() else [value]:
        if isinstance(target, hooks.Target):
            targets[target] = name + " " + target.name
pass_on = hooks.around(lambda original, *args, **kwargs: original(*args, **kwargs))
installed = hooks.Installed(hooks.Hook(target, hooks.Layer.OBSERVE, pass_on) for target in targets)

# As a script would: TensorFlow brings most modules, and the others come with their first use.
getattr(getattr(importlib.import_module("tensorflow"), "estimator", None), "Estimator", None)
importlib.import_module("sqlite3")
if importlib.util.find_spec("h5py"):
    importlib.import_module("h5py")
release = compat.release()
declared = [target for target in targets if target.is_in(release)]
report = {
    "missing": [targets[target] for target in installed.missing(release)],
    "not imported": sorted({target.packages[0] for target in declared if not target.is_imported} - {"h5py"}),
    "undeclared": [name for target, name in targets.items() if installed.has(target) and target not in declared],
    "found": sum(map(installed.has, targets)),
}
print(json.dumps(report))
