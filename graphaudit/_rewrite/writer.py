"""Writes converted saves into a new folder. Nothing in it is a link to the source."""

import os
import shutil
from collections.abc import Iterable, Mapping
from typing import Any

from graphaudit._formats.checkpoint.checksums import mismatches
from graphaudit._formats.checkpoint.read import shard_path
from graphaudit._formats.checkpoint.state_file import STATE_FILE, encode_state
from graphaudit._formats.checkpoint.stored import Stored
from graphaudit._formats.checkpoint.write import Index, write_shard
from graphaudit._formats.discovery import SAVED_MODEL_FILES
from graphaudit._formats.tensors.npz import write_npz
from graphaudit._formats.tensors.values import Value
from graphaudit._model.checkpoint import Save
from graphaudit._model.errors import DamagedFileError, FileError
from graphaudit._model.units import first_few

FEEDS_FILE = "constants.npz"
FROZEN_NAME = "model.ckpt"


def output_paths(folder: str, save: Save) -> tuple[str, str]:
    """The graph file and the checkpoint prefix of a rewritten save."""
    if save.kind == "saved_model":
        return os.path.join(folder, SAVED_MODEL_FILES[0]), os.path.join(folder, "variables", "variables")
    prefix = os.path.join(folder, FROZEN_NAME if save.kind == "graph" else save.name)
    return prefix + ".meta", prefix


def old_shards(save: Save, index: Index) -> list[str]:
    count = index.shards if save.index_file else 0
    return [shard_path((save.index_file or "").removesuffix(".index"), shard, count) for shard in range(count)]


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def _converted(path: str, v1_values: Mapping[str, Stored]) -> dict[str, Any]:
    try:
        with open(path, "xb") as file:
            return write_shard(file, v1_values)
    except FileError:
        os.remove(path)
        raise


class Writer:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._shards: dict[tuple[str, ...], tuple[str, dict[str, Any]]] = {}

    def write_graph(self, save: Save, graph: bytes) -> None:
        if save.kind == "saved_model":
            self._copy_companions(save.prefix or ".")
        with open(output_paths(self._folder, save)[0], "xb") as file:
            file.write(graph)

    def _copy_companions(self, source: str) -> None:
        # The fingerprint is a hash of the old graph.
        replaced = (*SAVED_MODEL_FILES, "variables", "fingerprint.pb")
        for folder, subfolders, names in os.walk(source, followlinks=True):
            target = os.path.join(self._folder, os.path.relpath(folder, source))
            os.makedirs(target, exist_ok=True)
            subfolders[:] = [name for name in subfolders if folder != source or name not in replaced]
            for name in names:
                if folder != source or name not in replaced:
                    shutil.copyfile(os.path.join(folder, name), os.path.join(target, name))
        os.makedirs(os.path.join(self._folder, "variables"), exist_ok=True)

    def write_weights(
        self, save: Save, index: Index, variables: Mapping[str, Value], v1_values: Mapping[str, Stored]
    ) -> None:
        """A damaged save raises, and leaves no file."""
        prefix = output_paths(self._folder, save)[1]
        os.makedirs(os.path.dirname(prefix), exist_ok=True)
        if v1_values:
            index.add_shard(_converted(shard_path(prefix, 0, 1 + bool(variables)), v1_values))
        count, sources = index.shards + bool(variables), old_shards(save, index)
        # TensorFlow leaves out a shard that holds nothing.
        copies = {path: shard_path(prefix, shard, count) for shard, path in enumerate(sources) if os.path.exists(path)}
        for path, copy in copies.items():
            shutil.copyfile(path, copy)
        if damaged := list(mismatches(index.entries, lambda shard: shard_path(prefix, shard, count))):
            for copy in copies.values():
                os.remove(copy)
            names = first_few(list(dict.fromkeys(name for _, name in damaged)))
            raise DamagedFileError(sources[damaged[0][0]], f"corrupt: the checksum in its index does not fit {names}")
        with open(prefix + ".index", "xb") as file:
            if variables:
                file.write(index.with_shard(self._write_shard(shard_path(prefix, index.shards, count), variables)))
            else:
                file.write(index.with_shard({}, shard=0))

    def copy_small_files(self, folder: str, names: Iterable[str]) -> None:
        """Never over what the rewrite has written."""
        for name in names:
            target = os.path.join(self._folder, name)
            if not os.path.exists(target):
                os.makedirs(os.path.dirname(target), exist_ok=True)
                shutil.copyfile(os.path.join(folder, name), target)

    def _write_shard(self, path: str, variables: Mapping[str, Value]) -> dict[str, Any]:
        """Saves with the same constants share one file. TensorFlow replaces files and never edits them."""
        key = tuple(variables)
        if key in self._shards:
            link_or_copy(self._shards[key][0], path)
        else:
            with open(path, "xb") as file:
                self._shards[key] = path, write_shard(file, variables)
        return self._shards[key][1]

    def write_feeds(self, name: str, feeds: Mapping[str, Value]) -> None:
        with open(os.path.join(self._folder, name), "xb") as file:
            write_npz(file, feeds)

    def write_state(self, saves: list[Save]) -> None:
        """The last of `saves` is the one to restore."""
        names = [os.path.basename(output_paths(self._folder, save)[1]) for save in saves]
        with open(os.path.join(self._folder, STATE_FILE), "xb") as file:
            file.write(encode_state(names))
