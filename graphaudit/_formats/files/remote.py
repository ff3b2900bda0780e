"""Files behind an fsspec URL, read by ranges, with the credentials that the user's other tools use."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from graphaudit._model.errors import FileError, MissingFileError

_READ_AHEAD = 2 << 20
_DRIVERS = {
    "s3": "s3fs",
    "s3a": "s3fs",
    "gs": "gcsfs",
    "gcs": "gcsfs",
    "hdfs": "pyarrow",
    "az": "adlfs",
    "abfs": "adlfs",
    "http": "aiohttp",
    "https": "aiohttp",
}
_ANONYMOUS = {"s3fs": "FSSPEC_S3_ANON=true", "gcsfs": "FSSPEC_GS_TOKEN=anon"}


def _status(error: BaseException) -> int | None:
    """Of the HTTP answer behind it. The drivers share no base class, and none of them is sure to be installed."""
    response = getattr(error, "response", None)
    of_boto = response.get("ResponseMetadata", {}).get("HTTPStatusCode") if isinstance(response, dict) else None
    status = getattr(error, "status", None) or of_boto or getattr(error, "code", None)
    return status if isinstance(status, int) else _status(error.__cause__) if error.__cause__ else None


def _file_error(url: str, error: BaseException) -> FileError:
    status = _status(error)
    # fsspec reports every failure of an HTTP request as a file that is not there.
    if isinstance(error, FileNotFoundError) and error.__cause__ and url.startswith("http"):
        error = error.__cause__
    if status in (404, 410) or isinstance(error, FileNotFoundError | NotADirectoryError):
        return MissingFileError(url, "no such file or folder", "Check the URL.")
    said = (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
    cause, kinds = f"HTTP {status}" if status else said, " ".join(kind.__name__ for kind in type(error).__mro__)
    if isinstance(error, PermissionError) or status in (401, 403) or "Credential" in kinds:
        anonymous = _ANONYMOUS.get(_DRIVERS.get(url.partition("://")[0], ""))
        advice = "Check your credentials, and that they may list and read it."
        advice += f" If it is public, set {anonymous}." if anonymous else ""
        return FileError(url, f"access denied ({cause})", advice)
    if status in (408, 429) or (status or 0) >= 500 or "Connect" in kinds or "Timeout" in kinds:
        return FileError(url, f"the server is unavailable ({cause})", "Check the network, or try again later.")
    return FileError(url, f"cannot be read ({cause})", "Check the URL and the network.")


@contextmanager
def _explained(url: str) -> Iterator[None]:
    """Each driver has errors of its own."""
    try:
        yield
    except FileError:
        raise
    except Exception as error:
        raise _file_error(url, error) from None


def _filesystem(url: str) -> tuple[Any, str]:
    scheme = url.partition("://")[0]
    driver = _DRIVERS.get(scheme)
    try:
        import fsspec

        fsspec.get_filesystem_class(scheme.partition("::")[0])
    except ImportError:
        advice = (
            "Install graphaudit's `remote` "
            f"extra{f', or `pip install fsspec {driver}`' if driver else ' and its fsspec driver'}."
        )
        raise FileError(url, f"the driver for {scheme}:// is not installed", advice) from None
    except ValueError:
        raise FileError(url, f"no driver is known for {scheme}://", "Check the URL.") from None
    with _explained(url):
        filesystem, path = fsspec.core.url_to_fs(url)
    return filesystem, path


def info(url: str) -> tuple[bool, int] | None:
    """Whether it is a folder, and its size."""
    filesystem, path = _filesystem(url)
    try:
        with _explained(url):
            found = filesystem.info(path)
    except MissingFileError:
        return None
    return found["type"] == "directory", found.get("size") or 0


def listing(url: str) -> list[tuple[str, bool, int]]:
    filesystem, path = _filesystem(url)
    with _explained(url):
        filesystem.invalidate_cache(path)
        found = filesystem.ls(path, detail=True)
    # An object store may list a marker for the folder itself.
    inside = [item for item in found if item["name"].strip("/") != path.strip("/")]
    return [
        (item["name"].rstrip("/").rpartition("/")[2], item["type"] == "directory", item.get("size") or 0)
        for item in inside
    ]


class RemoteFile(io.RawIOBase):
    def __init__(self, url: str) -> None:
        self._url = url
        # Some close their files when they are let go.
        self._filesystem, path = _filesystem(url)
        with _explained(url):
            self._file = self._filesystem.open(path, "rb", block_size=_READ_AHEAD)

    def seek(self, offset: int, whence: int = 0) -> int:
        with _explained(self._url):
            self._file.seek(offset, whence)
            return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        with _explained(self._url):
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()
