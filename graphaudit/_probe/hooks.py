"""Wraps functions of a module as soon as it is imported, so that the script still imports TensorFlow itself."""

import functools
import inspect
import sys
from collections import defaultdict
from typing import Any, Callable, Dict, List, Optional, Sequence, Set, Tuple

Around = Callable[..., Any]


class _Finder:
    def __init__(self) -> None:
        self.callbacks: Dict[str, List[Callable[[Any], None]]] = defaultdict(list)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.callbacks:
            return None
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader, self.callbacks[name], name)
        return spec


class _Loader:
    def __init__(self, loader: Any, callbacks: List[Callable[[Any], None]], name: str) -> None:
        self._loader, self._callbacks, self._name = loader, callbacks, name

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        while self._callbacks:
            self._callbacks.pop(0)(sys.modules.get(self._name, module))


_finder = _Finder()
_hooked: Set[str] = set()


def when_imported(name: str, callback: Callable[[Any], None]) -> None:
    if name in sys.modules:
        callback(sys.modules[name])
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _finder.callbacks[name].append(callback)


def _passing_on(function: Around) -> Callable[[Any], Any]:
    return lambda original: lambda *args, **kwargs: function(original, *args, **kwargs)


def _replace(owner: Any, name: str, make: Callable[[Any], Any]) -> None:
    original = getattr(owner, name)
    replacement = functools.wraps(original)(make(original))
    is_static = isinstance(inspect.getattr_static(owner, name, None), staticmethod)
    setattr(owner, name, staticmethod(replacement) if is_static else replacement)


def wrap(owner: Any, name: str, function: Around) -> None:
    """Makes `owner.name(...)` call `function(original, ...)`."""
    _replace(owner, name, _passing_on(function))


def around(places: Sequence[str], function: Around) -> None:
    """Wraps each "module:Class.function" that this TensorFlow has."""
    instead(places, _passing_on(function))


def instead(places: Sequence[str], make: Callable[[Any], Any]) -> None:
    """As `around`, with `make(original)` as the new function. That saves a call, and a frame, at every step."""
    seen: List[Tuple[Any, str]] = []

    def found(place: str, module: Any) -> None:
        *owners, name = place.partition(":")[2].split(".")
        owner = functools.reduce(lambda outer, inner: getattr(outer, inner, None), owners, module)
        function = None if owner is None else getattr(owner, name, None)
        # Some modules only pass on what another defines.
        if function is not None and not any(getattr(other, key) is function for other, key in seen):
            _replace(owner, name, make)
            seen.append((owner, name))
            _hooked.add(place)

    for place in places:
        when_imported(place.partition(":")[0], functools.partial(found, place))


def is_hooked(places: Sequence[str]) -> bool:
    return not _hooked.isdisjoint(places)


class Arguments:
    """The arguments of one call, by name, however they were passed."""

    def __init__(self, function: Any, args: Sequence[Any], kwargs: Dict[str, Any]) -> None:
        self._function, self._args, self._kwargs = function, list(args), dict(kwargs)
        self._names = _parameter_names(function)

    def _position(self, name: str) -> Optional[int]:
        return self._names.index(name) if name in self._names[: len(self._args)] else None

    def get(self, name: str, default: Any = None) -> Any:
        position = self._position(name)
        return self._kwargs.get(name, default) if position is None else self._args[position]

    def set(self, name: str, value: Any) -> None:
        position = self._position(name)
        if position is None:
            self._kwargs[name] = value
        else:
            self._args[position] = value

    def call(self) -> Any:
        return self._function(*self._args, **self._kwargs)


@functools.lru_cache(maxsize=None)
def _parameter_names(function: Any) -> List[str]:
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return []
