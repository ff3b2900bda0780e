"""Prints, as JSON, the public calls of this TensorFlow whose code reaches the making of an op."""

import dis
import functools
import inspect
import json
import types

import tensorflow as tf

MAKING = {"_apply_op_helper", "apply_op", "create_op", "_create_op_internal", "convert_to_tensor", "_constant_impl"}
MAKING |= {"_variable_call", "_add_new_tf_operations", "internal_convert_to_tensor", "_tensor_conversion_func_registry"}
# These build in a graph of their own, or are no part of the interface.
SKIPPED = {"compat", "python", "core", "tools", "raw_ops", "test", "app", "flags", "lite", "tpu", "autograph", "mlir"}
SKIPPED |= {
    "distribute",
    "config",
    "compiler",
    "examples",
    "profiler",
    "xla",
    "dtensor",
    "numpy",
    "tensorflow",
    "eager",
}
CONTRIB = "crf data distributions framework layers learn legacy_seq2seq lookup losses metrics rnn seq2seq slim training"
KEPT_BELOW = {
    "tf.contrib": CONTRIB.split(),
    "tf.contrib.learn": ["io"],
    "tf.contrib.slim": ["dataset_data_provider", "losses", "metrics", "learning"],
    "tf.keras": ["backend"],
    "tf.estimator": ["inputs"],
}
WITH_METHODS = "Variable train.Optimizer train.ExponentialMovingAverage data.Dataset data.Iterator QueueBase ReaderBase"


def unwrapped(function):
    while hasattr(function, "_tf_decorator") or hasattr(function, "__wrapped__"):
        decorator = getattr(function, "_tf_decorator", None)
        function = decorator.decorated_target if decorator else function.__wrapped__
    return getattr(function, "__func__", function)


def mentioned(function, owner):
    """The names in its code, each with what it stands for, where globals and `self` tell."""
    current = None
    for instruction in dis.get_instructions(function):
        name, operation = instruction.argval, instruction.opname
        if operation == "LOAD_GLOBAL":
            current = function.__globals__.get(name)
        elif operation in ("LOAD_FAST", "LOAD_DEREF") and name in ("self", "cls"):
            current = owner
            continue
        elif operation in ("LOAD_ATTR", "LOAD_METHOD"):
            is_known = isinstance(current, (type, types.ModuleType))
            current = inspect.getattr_static(current, name, None) if is_known else None
        else:
            current = None
            continue
        yield name, current, owner if operation != "LOAD_GLOBAL" and hasattr(owner, name) else None


def bodies(target, owner):
    target = unwrapped(target) if isinstance(target, (types.FunctionType, types.MethodType)) else target
    if isinstance(target, type):
        return [body for base in target.__mro__[:-1] for body in bodies(vars(base).get("__init__"), target)]
    is_own = isinstance(target, types.FunctionType) and target.__module__.startswith(("tensorflow", "keras"))
    return [(target, owner)] if is_own else []


@functools.lru_cache(maxsize=None)
def steps_from(function, owner):
    """Whether it makes an op itself, and what it calls. Classes are left out: most are named only for isinstance()."""
    found = list(mentioned(function, owner))
    applies_layer = "apply" in function.__code__.co_names and "layer" in function.__code__.co_varnames
    called = [(value, of) for _, value, of in found if not isinstance(value, type) or "Dataset" in value.__name__]
    is_making = applies_layer or any(name in MAKING for name, _, _ in found)
    return is_making, [body for pair in called for body in bodies(*pair)]


def makes_ops(target, owner=None):
    pending, seen = bodies(target, owner), set()
    for body in pending:
        is_making, callees = steps_from(*body)
        if is_making:
            return True
        pending += [callee for callee in callees if callee not in seen]
        seen.update(callees)
    return False


def public(module, prefix):
    for name in dir(module):
        value = None if name.startswith("_") or name in SKIPPED else getattr(module, name, None)
        if isinstance(value, types.ModuleType):
            is_nested = prefix.count(".") < 2 or prefix in KEPT_BELOW
            if is_nested and name in KEPT_BELOW.get(prefix, [name]) and is_interface(prefix, value):
                yield from public(value, prefix + "." + name)
        elif callable(value):
            yield prefix + "." + name, value


def is_interface(prefix, module):
    return prefix in ("tf", *KEPT_BELOW) or "_api" in module.__name__ or module.__name__.endswith(".experimental")


def epochs_of(value):
    """The position and the default of `num_epochs`."""
    for function, owner in bodies(value, None)[:1]:
        parameters = list(inspect.signature(function).parameters.values())[1 if owner else 0 :]
        for position, parameter in enumerate(parameters):
            if parameter.name == "num_epochs":
                return [position, None if parameter.default is None else 1]
    return None


v1 = getattr(getattr(tf, "compat", None), "v1", tf) if tf.__version__.startswith("2") else tf
calls = dict([*public(tf, "tf"), *public(v1, "tf")])
classes = [calls["tf." + name] for name in WITH_METHODS.split() if "tf." + name in calls]
classes += calls["tf.Variable"].__subclasses__()
methods = {name for one in classes for name in dir(one) if name[0] != "_" and makes_ops(getattr(one, name), one)}
makers = {name for name, value in calls.items() if makes_ops(value)}
epochs = {name: epochs_of(value) for name, value in calls.items() if epochs_of(value)}

# What the code does not tell, a trial does: these build through objects, or build only when they run eagerly.
for name, arguments in [("Variable", [1.0]), ("train.Saver", []), ("convert_to_tensor", [1.0])]:
    with tf.Graph().as_default() as graph:
        v1.Variable(1.0)
        before = graph.version
        calls["tf." + name](*arguments)
        makers |= {"tf." + name} if graph.version > before else set()
with tf.Graph().as_default() as graph, v1.Session():
    variable = v1.Variable(1.0)
    variable.initializer.run()
    for name, arguments in [("load", [2.0]), ("eval", []), ("value", [])]:
        before = graph.version
        getattr(variable, name)(*arguments)
        methods -= {name, "numpy"} if graph.version == before else set()
print(json.dumps({"calls": sorted(makers), "methods": sorted(methods), "epochs": epochs}))
