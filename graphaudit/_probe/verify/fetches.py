"""Chooses tensors whose values show whether a rewrite changed anything, and that are safe to compute."""

import math
import re
from collections import defaultdict
from typing import Any, Dict, Iterable, List, Set

import numpy as np

from .examples import example, parsed_features

# These write files, talk to other machines, wait for threads, or change state in an order that is not fixed.
_UNSAFE = re.compile(
    r"Save|Restore|Write(File|.*Summary)|Writer|MergeV2Check|Cache|Snapshot|ToTFRecord|Dump|Debug|PyFunc|Generator(Dataset)?$|Rpc|"
    r"Queue|Stage|Barrier|Reader|Send|Recv|Collective|Nccl|Horovod|DataService|Abort|Timestamp"
)
_MUTATES = re.compile(
    r"Assign|Apply|Scatter(Add|Sub|Mul|Div|Update|Max|Min|Nd(Add|Sub|Update))|CountUpTo|Insert|Import|Initialize"
)
_FED = re.compile(r"Placeholder(V2)?$|QueueDequeue|PyFunc|Unstage")
_UNINFORMATIVE = (
    "Switch",
    "RefSwitch",
    "Shape",
    "Size",
    "Rank",
    "ScalarSummary",
    "HistogramSummary",
    "MergeSummary",
    "IteratorToStringHandle",
)
_BOOKKEEPING = re.compile(r"^save|Initializer|report_uninitialized|StringHandle|[aA]ssert")
_DEPTH_CHANGES = {"Enter": 1, "RefEnter": 1, "Exit": -1, "RefExit": -1}
_LIMIT = 24


class Fetches:
    def __init__(self, graph: Any, graph_def: Any, changed: List[str], unset: List[str], kept: Set[str]) -> None:
        """`changed` are the nodes that the rewrite touched, and `unset` those that no longer have a value."""
        self._graph, self._unset = graph, set(unset)
        # Importing adds a few ops of its own.
        pruned = {node.name for node in graph_def.node} - kept
        self._ops = [op for op in graph.get_operations() if op.name not in pruned]
        self._functions = {function.signature.name: function for function in graph_def.library.function}
        self._readers: Dict[Any, List[Any]] = defaultdict(list)
        for op in self._ops:
            for source in _sources(op):
                self._readers[source].append(op)
        nodes = {node.name: node for node in graph_def.node}
        self._changed = [graph.get_operation_by_name(name) for name in changed if name in nodes]
        unsafe = {op for op in self._ops if op.name in self._unset or self._is_unsafe(nodes[op.name], set())}
        self._starters = self._find_starters()
        self._affected = self._depending_on(self._changed)
        self._needs_unsafe = self._depending_on(unsafe)
        self._fed = set(filter(self._is_fed, self._ops))
        self._excluded = self._below([*unsafe, *filter(self._must_not_run, self._ops)], barrier=self._fed)
        inputs = self._fed | {op for op in self._ops if op.type == "IteratorGetNext"}
        self._telling = self._affected & self._below(inputs)
        cannot_start = self._below(unsafe)
        self.starters = [op.name for op in self._starters if op not in cannot_start]

    def _find_starters(self) -> List[Any]:
        """The initializers that run after a restore."""
        iterators = [op for op in self._ops if op.type in ("MakeIterator", "MultiDeviceIteratorInit")]
        tables = [getattr(item, "op", item) for item in self._graph.get_collection("table_initializer")]
        variables = [variable.initializer for variable in self._graph.get_collection("local_variables")]
        return iterators + tables + variables

    def _depending_on(self, ops: Iterable[Any]) -> Set[Any]:
        """What a starter fills is read through its handle, not through its output."""
        direct = self._below(ops)
        return direct | self._below(_filled_by(op) for op in self._starters if op in direct and len(op.inputs))

    def _is_fed(self, op: Any) -> bool:
        if op.name in self._unset:
            return False
        if op.type == "IteratorGetNext":
            # An input pipeline is only run if the rewrite touched it: its files may be elsewhere.
            return op in self._needs_unsafe or op not in self._affected
        return _FED.search(op.type) is not None

    def _must_not_run(self, op: Any) -> bool:
        if op.type == "IteratorGetNext" and op in self._needs_unsafe:
            return True
        return _MUTATES.search(op.type) is not None or "gradients" in op.name

    def _is_unsafe(self, node: Any, seen: Set[str]) -> bool:
        called = {node.op} | {
            function.name for value in node.attr.values() for function in [value.func, *value.list.func]
        }
        called = (called & set(self._functions)) - seen
        seen |= called
        inner = (inner for name in called for inner in self._functions[name].node_def)
        return (node.op not in self._functions and bool(_UNSAFE.search(node.op))) or any(
            self._is_unsafe(one, seen) for one in inner
        )

    def _below(self, ops: Iterable[Any], barrier: Iterable[Any] = ()) -> Set[Any]:
        blocked = set(barrier)
        found = set(ops) - blocked
        pending = list(found)
        while pending:
            fresh = set(self._readers[pending.pop()]) - found - blocked
            found |= fresh
            pending += fresh
        return found

    def _in_loops(self) -> Set[Any]:
        depths = {op: 0 for op in self._ops if not _sources(op)}
        pending = list(depths)
        while pending:
            source = pending.pop()
            for op in self._readers[source]:
                if op not in depths:
                    depths[op] = depths[source] + _DEPTH_CHANGES.get(op.type, 0)
                    pending.append(op)
        return {op for op, depth in depths.items() if depth}

    def tensors(self) -> List[str]:
        """The model's last results first, then the first results of each changed node, then those nodes."""
        hidden = self._excluded | self._in_loops() | self._fed
        usable = [
            op for op in self._ops
            if op not in hidden and self._graph.is_fetchable(op) and len(op.outputs) > 0
            and op.outputs[0].dtype.name not in ("resource", "variant") and op.type not in _UNINFORMATIVE
        ]  # fmt: skip
        known = set(usable)
        ends = [
            op
            for op in usable
            if len(op.inputs) and known.isdisjoint(self._readers[op]) and not _BOOKKEEPING.search(op.name)
        ]
        near = {reader for op in self._changed for reader in self._readers[op]}
        groups = [
            [op for op in ends if op in self._telling],
            [op for op in usable if op in self._telling and op in near],
            [op for op in ends if op in self._affected and op not in self._changed],
            [op for op in usable if op in near or (op in self._affected and op.type in ("IteratorGetNext", "Exit"))],
            [op for op in self._changed if op in known],
            [op for op in ends if op not in self._affected and (op.type != "Identity" or _sources(op.inputs[0].op))],
        ]
        chosen = [op for group in groups for op in group[:: math.ceil(len(group) / _LIMIT) or 1]]
        return [op.outputs[0].name for op in sorted(set(chosen), key=chosen.index)]

    def telling(self, chosen: List[str]) -> List[str]:
        """Those that depend on both a changed node and an input."""
        return [name for name in chosen if self._graph.get_tensor_by_name(name).op in self._telling]

    def feeds(self, unknown_size: int) -> Dict[str, Any]:
        random = np.random.RandomState(unknown_size)
        tensors = [
            tensor for op in self._ops if op in self._fed and self._graph.is_fetchable(op) for tensor in op.outputs
        ]
        parsed = parsed_features(self._ops)
        return {
            tensor.name: _examples(tensor, parsed[tensor], unknown_size, random)
            if tensor in parsed
            else _generate(tensor, unknown_size, random)
            for tensor in tensors
            if tensor.dtype.name not in ("resource", "variant") and self._graph.is_feedable(tensor)
        }


def _filled_by(initializer: Any) -> Any:
    return initializer.inputs[1 if "Iterator" in initializer.type else 0].op


def _sources(op: Any) -> List[Any]:
    return [tensor.op for tensor in op.inputs] + list(op.control_inputs)


def _examples(tensor: Any, features: List[Any], unknown_size: int, random: Any) -> Any:
    is_batch = tensor.shape.ndims is None and any(
        "Single" not in op.type and "Parse" in op.type for op in tensor.consumers()
    )
    shape = (unknown_size,) if is_batch else _generate(tensor, unknown_size, random).shape
    return np.array([example(features, random) for _ in range(int(np.prod(shape)))], object).reshape(shape)


def _generate(tensor: Any, unknown_size: int, random: Any) -> Any:
    shape = [unknown_size if size is None else size for size in tensor.shape.as_list()] if tensor.shape.ndims else []
    dtype = tensor.dtype.base_dtype
    if dtype.name == "string":
        return np.full(shape, b"", object)
    # Zero and one are valid as an index, a label or a flag; a fraction is valid as a rate.
    numbers = (
        random.uniform(0.25, 0.75, shape) if dtype.is_floating or dtype.is_complex else random.randint(0, 2, shape)
    )
    return np.asarray(numbers).astype(dtype.as_numpy_dtype)
