"""Zip and tar files as read-only folders. What is unpacked goes to temporary files that have no name."""

import bz2
import gzip
import io
import lzma
import os
import posixpath
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, Any

from graphaudit._formats.files import limits
from graphaudit._formats.files.blame import blaming
from graphaudit._formats.files.magic import Packing, packing_of
from graphaudit._model.errors import DamagedFileError, FileError

_DECOMPRESSORS: dict[Packing | None, Callable[..., Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_BLOCK = 1 << 20
_KEPT_UNPACKED = 8
_UTF8_NAME = 1 << 11


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        with blaming(path):
            yield
    except EOFError:
        raise DamagedFileError(path, "truncated: its compressed data end too soon") from None
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, OSError, ValueError) as error:
        if getattr(error, "errno", None):
            raise
        raise DamagedFileError(path, f"the archive is truncated or corrupt ({str(error).partition(':')[0]})") from None
    except RuntimeError:
        raise FileError(path, "it is encrypted, or packed in a rare way", "Unpack it first.") from None


class _Shared:
    """A file that any number of readers use, each at its own place."""

    def __init__(self, file: IO[bytes], lock: "threading.Lock", owner: object = None) -> None:
        self.file, self.lock, self._owner = file, lock, owner
        weakref.finalize(self, file.close)


class _Reader(io.RawIOBase):
    def __init__(self, shared: _Shared, path: str) -> None:
        self._shared, self._path, self._position = shared, path, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            with self._shared.lock:
                offset += self._shared.file.seek(0, os.SEEK_END)
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        with self._shared.lock, _explained(self._path):
            self._shared.file.seek(self._position)
            data = self._shared.file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def _copied(stream: IO[bytes], path: str) -> IO[bytes]:
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        with stream, _explained(path):
            while block := stream.read(_BLOCK):
                limits.UNPACKED.check(copy.tell() + len(block))
                _write(copy, block, path)
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return copy


def _write(copy: IO[bytes], block: bytes, path: str) -> None:
    try:
        copy.write(block)
        copy.flush()
    except OSError as error:
        cause = f"it cannot be unpacked in {tempfile.gettempdir()}: {error.strerror}"
        raise FileError(path, cause, "Set TMPDIR to a folder with more room.") from None


def _decompressing(file: IO[bytes]) -> IO[bytes] | None:
    opener = _DECOMPRESSORS.get(packing_of(file))
    return opener(file) if opener else None


def decompressed(file: IO[bytes], path: str) -> IO[bytes] | None:
    """None if the file is not compressed."""
    stream = _decompressing(file)
    return stream and _copied(stream, path)


def is_archive(file: IO[bytes], path: str) -> bool:
    """A single compressed file is none."""
    with _explained(path):
        if stream := _decompressing(file):
            with stream:
                return packing_of(stream) == "tar"
    return packing_of(file) in ("zip", "tar")


def _normal(name: str) -> str:
    """Windows programs write backslashes, and a name may start with "./", "/" or "../"."""
    return posixpath.normpath("/" + name.replace("\\", "/").lstrip("/"))[1:]


class Archive:
    """It closes `file` when the last of its readers has gone."""

    def __init__(self, file: IO[bytes], path: str) -> None:
        self._path, self._lock = path, threading.Lock()
        self._members: dict[str, Any] = {}
        self._folders: dict[str, dict[str, tuple[bool, int]]] = defaultdict(dict, {"": {}})
        self._outer = _Shared(file, self._lock)
        if unpacked := decompressed(file, path):
            self._outer = _Shared(unpacked, self._lock)
        with _explained(path):
            if packing_of(self._outer.file) == "zip":
                self._open = self._list_zip(self._outer)
            else:
                self._open = self._list_tar(self._outer)

    def _add(self, name: str, member: object, size: int) -> None:
        name, entry = _normal(name), (False, size)
        self._members[name] = member
        limits.MEMBERS.check(len(self._members))
        limits.DEPTH.check(name.count("/"))
        while name:
            name, leaf = posixpath.split(name)
            self._folders[name][leaf], entry = entry, (True, 0)

    def _list_zip(self, outer: _Shared) -> Callable[[Any, str], _Shared]:
        archive = zipfile.ZipFile(outer.file)
        for member in archive.infolist():
            if not member.filename.endswith(("/", "\\")):
                # As unzip does, take a name that is not marked as UTF-8 for the bytes of a local one.
                name = (
                    member.filename if member.flag_bits & _UTF8_NAME else os.fsdecode(member.filename.encode("cp437"))
                )
                self._add(name, member, member.file_size)

        # Going back in a compressed member would mean unpacking it again.
        @lru_cache(_KEPT_UNPACKED)
        def unpacked(member: zipfile.ZipInfo, path: str) -> _Shared:
            return _Shared(_copied(archive.open(member), path), outer.lock)

        return unpacked

    def _list_tar(self, outer: _Shared) -> Callable[[Any, str], _Shared]:
        archive = tarfile.TarFile(fileobj=outer.file)
        links = []
        for count, member in enumerate(archive):
            limits.MEMBERS.check(count)
            if member.isfile():
                self._add(member.name, member, member.size)
            elif member.islnk() or member.issym():
                links.append(member)
        for link in links:
            start = posixpath.dirname(link.name) if link.issym() else ""
            if target := self._members.get(_normal(posixpath.join(start, link.linkname))):
                self._add(link.name, target, target.size)
        return lambda member, _: _Shared(archive.extractfile(member) or io.BytesIO(), outer.lock, outer)

    def info(self, inner: str) -> tuple[bool, int] | None:
        """Whether it is a folder, and its size."""
        folder, leaf = posixpath.split(_normal(inner))
        return self._folders.get(folder, {}).get(leaf) if leaf else (True, 0)

    def listing(self, inner: str) -> list[tuple[str, bool, int]]:
        if _normal(inner) not in self._folders:
            raise FileNotFoundError(inner)
        return [(name, *entry) for name, entry in self._folders[_normal(inner)].items()]

    def open(self, inner: str) -> io.RawIOBase:
        if _normal(inner) not in self._members:
            raise FileNotFoundError(inner)
        path = f"{self._path}/{inner}"
        with self._lock, _explained(path):
            return _Reader(self._open(self._members[_normal(inner)], path), path)
