"""Message classes for the schema table, in a pool of their own so that TensorFlow's cannot clash."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from google.protobuf import descriptor_pool, message_factory

from graphaudit._formats.protobuf.messages import ENUMS, OWN_MESSAGES, TENSORFLOW_MESSAGES
from graphaudit._formats.protobuf.wire import delimited, integer

_PACKAGE = "graphaudit"
SCALAR_TYPES = {
    "double": 1, "float": 2, "int64": 3, "uint64": 4, "int32": 5, "fixed64": 6, "fixed32": 7,
    "bool": 8, "string": 9, "bytes": 12, "uint32": 13,
}  # fmt: skip
_MESSAGE_TYPE = 11


class FieldSpec(NamedTuple):
    number: int
    name: str
    type: str
    repeated: bool = False
    in_oneof: bool = False


def _parse_table() -> dict[str, list[FieldSpec]]:
    """A map's entries become a message named "Parent.FieldEntry", as protobuf requires."""
    messages: dict[str, list[FieldSpec]] = {}
    for message, text in (TENSORFLOW_MESSAGES | OWN_MESSAGES).items():
        messages[message] = []
        for number, name, kind in map(str.split, filter(None, text.split(","))):
            if ">" in kind:
                key, value = kind.split(">")
                entry = f"{message}.{name.title().replace('_', '')}Entry"
                messages[entry] = [FieldSpec(1, "key", key), FieldSpec(2, "value", value)]
                kind = entry + "*"  # noqa: PLW2901
            messages[message].append(FieldSpec(int(number), name, kind.rstrip("*|"), "*" in kind, "|" in kind))
    return messages


MESSAGES = _parse_table()


# The descriptors are encoded by hand because importing descriptor_pb2 would slow every start.
def _field_descriptor(field: FieldSpec) -> bytes:
    encoded = delimited(1, field.name.encode()) + integer(3, field.number) + integer(4, 3 if field.repeated else 1)
    if field.type in MESSAGES:
        encoded += integer(5, _MESSAGE_TYPE) + delimited(6, f".{_PACKAGE}.{field.type}".encode())
    else:
        encoded += integer(5, SCALAR_TYPES["int32" if field.type in ENUMS else field.type])
    return encoded + (integer(9, 0) if field.in_oneof else b"")


def _message_descriptor(name: str) -> bytes:
    encoded = delimited(1, name.rpartition(".")[2].encode())
    for field in MESSAGES[name]:
        encoded += delimited(2, _field_descriptor(field))
        if "." in field.type:
            is_map_entry = delimited(7, integer(7, 1))
            encoded += delimited(3, _message_descriptor(field.type) + is_map_entry)
    if any(field.in_oneof for field in MESSAGES[name]):
        encoded += delimited(8, delimited(1, b"kind"))
    return encoded


@cache
def _pool() -> Any:
    file = delimited(1, b"graphaudit.proto") + delimited(2, _PACKAGE.encode()) + delimited(12, b"proto3")
    file += b"".join(delimited(4, _message_descriptor(name)) for name in MESSAGES if "." not in name)
    pool: Any = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file)
    return pool


@cache
def message_class(name: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"{_PACKAGE}.{name}"))


def parse(name: str, data: bytes) -> Any:
    return message_class(name).FromString(data)


def node_def(attr: Mapping[str, Any] | None = None, **fields: Any) -> Any:
    """Attributes may be given as dicts, which protobuf 4 does not take as the values of a map."""
    values = {
        key: message_class("AttrValue")(**value) if isinstance(value, dict) else value
        for key, value in (attr or {}).items()
    }
    return message_class("NodeDef")(attr=values, **fields)
