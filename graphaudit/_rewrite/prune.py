"""Works out which nodes of a graph stay when its leak is removed, and brings the rest of the file in line."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from itertools import islice
from typing import Any

from google.protobuf.message import DecodeError

from graphaudit._analysis.causes.leftovers import Leftovers, Sort
from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.calls import CallGraph, callees
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import parse
from graphaudit._model import columns
from graphaudit._model.columns import Column
from graphaudit._model.graph import Nodes, producer

_CONTEXTS = ("while_context", "cond_context")
# What a loader runs or feeds by itself.
_NEEDED_LISTS = ("legacy_init_op", "saved_model_main_op", "table_initializer", "asset_filepaths", "init_op")
_READS = ops.PASS_THROUGH | {"ReadVariableOp"}
_BOOKKEEPING = re.compile(r"gradients|(^|/)save(_\d+)?/|/read(_\d+)*$")
_DEEPEST, _RESULTS_NAMED = 12, 3


class Pruning:
    """`meta` is the MetaGraphDef without its graph."""

    def __init__(self, nodes: Nodes, meta: Any, keep: Sequence[str], added: Set[Sort]) -> None:
        self._nodes, self._meta = nodes, meta
        self._leftovers = leftovers = Leftovers(nodes, added)
        self._is_kept = bytearray(len(nodes)) if any(leftovers.doomed) else bytearray([1]) * len(nodes)
        if any(leftovers.doomed):
            self._keep(leftovers.roots())
            self._keep(nodes.having_op(ops.VARIABLES.__contains__))
            self._keep(self._indexes([*keep, *self._needed_names()]))
            self._keep_whole_contexts()
        everything = columns.column(range(len(nodes)))
        self.kept = columns.where(everything, self._is_kept)
        self.pruned: Column = columns.where(everything, columns.inverted(self._is_kept))

    def results_of_lost_model(self) -> list[str]:
        """Of the last copy of a model, if its weights are its own and nothing that is kept computes with them."""
        nodes = self._nodes
        lost = self._weights_in(self.pruned) - self._weights_in(self.kept) if self._leftovers.has_models else None
        if not lost:
            return []
        results = nodes.having_op(lambda op: op not in ops.STRAYS | ops.ASSIGNS or op == "Identity", self.pruned)
        later = (index for index in results[bisect(results, max(lost)) :] if self._leftovers.doomed[index])
        names = (name for name in map(nodes.names.__getitem__, later) if not _BOOKKEEPING.search(name))
        return list(islice(names, _RESULTS_NAMED)) or [
            nodes.names[nodes.having_op(ops.LAYERS.__contains__, self.pruned)[-1]]
        ]

    def _weights_in(self, indexes: Column) -> set[int]:
        nodes = self._nodes
        frontier, found = set(nodes.having_op(ops.LAYERS.__contains__, indexes)), set[int]()
        while frontier:
            sources = {source for index in frontier for source in nodes.sources(index)} - found
            found |= sources
            frontier = {index for index in sources if nodes.ops[index] in _READS}
        return {index for index in found if nodes.ops[index] in ops.VARIABLES}

    def _indexes(self, names: Iterable[str]) -> list[int]:
        found = map(self._nodes.positions.get, map(producer, names))
        return [index for index in found if index is not None]

    def _keep(self, roots: Iterable[int]) -> None:
        """With all that they read, and all that they must be placed beside."""
        nodes, pending = self._nodes, list(roots)
        while pending:
            index = pending.pop()
            if not self._is_kept[index]:
                self._is_kept[index] = 1
                pending += nodes.sources(index)
                if b"loc:@" in nodes.body(nodes.kinds[index]):
                    beside = nodes.kind(nodes.kinds[index]).attrs.get("_class")
                    texts = [one for one in beside if isinstance(one, bytes)] if isinstance(beside, list) else []
                    pending += self._indexes(text.removeprefix(b"loc:@").decode(errors="replace") for text in texts)

    def _needed_names(self) -> Iterator[str]:
        meta = self._meta
        for part in (meta.saver_def, *meta.signature_def.values(), *meta.asset_file_def):
            yield from _texts_in(part.SerializeToString())
        for name, collection in meta.collection_def.items():
            if name in _NEEDED_LISTS:
                yield from collection.node_list.value
            elif name != "savers" and name not in _CONTEXTS:
                for entry in (*collection.bytes_list.value, *(one.value for one in collection.any_list.value)):
                    yield from _texts_in(entry)

    def _entries(self, collection: str) -> Sequence[bytes]:
        return self._meta.collection_def[collection].bytes_list.value if collection in self._meta.collection_def else ()

    def _keep_whole_contexts(self) -> None:
        """A loop or a branch lists its ops, and cannot be imported without any of them."""
        pending = [entry for collection in _CONTEXTS for entry in self._entries(collection)]
        while living := [entry for entry in pending if self._is_alive(entry)]:
            self._keep(self._indexes(text for entry in living for text in _texts_in(entry)))
            pending = list(set(pending).difference(living))

    def _is_alive(self, context: bytes) -> bool:
        """Its first text is its own scope. The others also name what it reads from outside."""
        scope, *names = [*_texts_in(context)] or [""]
        own = self._indexes(name for name in names if name.startswith(scope.rpartition("/")[0] + "/"))
        return not own or any(self._is_kept[index] for index in own)

    def _is_gone(self, name: str) -> bool:
        return any(not self._is_kept[index] for index in self._indexes([name]))

    def tidy(self, meta: Any) -> None:
        """Removes from a MetaGraphDef that has only the kept nodes whatever refers to the others."""
        for name, collection in list(meta.collection_def.items()):
            listed, stays = collection.node_list.value, lambda one: not self._is_gone(one)
            if name in _CONTEXTS:
                listed, stays = collection.bytes_list.value, self._is_alive
            elif name == "savers":
                listed, stays = collection.bytes_list.value, lambda one: not any(map(self._is_gone, _texts_in(one)))
            if listed:
                listed[:] = list(filter(stays, listed))
                if not listed:
                    del meta.collection_def[name]
        self._drop_functions(meta.graph_def.library)

    def _drop_functions(self, library: Any) -> None:
        if not library.function or library.gradient:
            return
        names, calls = {one.signature.name for one in library.function}, CallGraph.of_messages(library.function)

        def called_by(indexes: Column) -> set[str]:
            kinds = (kind for kind, count in enumerate(self._nodes.kind_counts(indexes)) if count)
            return set(calls.with_callees(name for kind in kinds for name in callees(self._nodes.kind(kind))))

        others = called_by(self.pruned)
        gone = others - called_by(self.kept) - set(calls.with_callees(names - others))
        for position in reversed(range(len(library.function))):
            if library.function[position].signature.name in gone:
                del library.function[position]


def _texts_in(encoded: bytes, depth: int = 0) -> Iterator[str]:
    """Every string at any depth of a message whose schema is not known."""
    fields, position = [], 0
    with suppress(DecodeError, IndexError, wire.WireError):
        parse("Opaque", encoded)
        while position < len(encoded) and depth < _DEEPEST:
            fields.append(wire.decode_field(encoded, position))
            position = fields[-1].end
    for field in fields:
        if field.wire_type == wire.DELIMITED:
            yield encoded[field.body : field.end].decode(errors="replace")
            yield from _texts_in(encoded[field.body : field.end], depth + 1)
