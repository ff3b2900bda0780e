"""Reads the protocol buffer text format as a stream, turning it into wire format on the way."""

import re
import warnings
from functools import cache

from graphaudit._formats.files import limits
from graphaudit._formats.files.hashing import digest_chunks
from graphaudit._formats.files.storage import Source
from graphaudit._formats.graph.builder import CHILD, NODE_FIELD, Container
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import MESSAGES, FieldSpec
from graphaudit._formats.protobuf.text_literals import CHUNK, LongLiteral, closing_quote, encode_word, unescape
from graphaudit._formats.tensors.describe import ESCAPED_CONTENT, LARGE_MESSAGE, note
from graphaudit._model.errors import DamagedFileError

_TOKEN = re.compile(rb"\s*(?:([\w.+\-/]+)|(\S)|$)")
# What TensorFlow puts on one line: "name {", "}", "name: word" or 'name: "plain text"'.
_STATEMENT = re.compile(rb'\s*(?:(\})|(\w+)(?::? (\{)|: ([\w.+-]*[\w.])|: "([^"\\]*)"))\s*')
_OPEN, _CLOSE, _VALUE = range(3)
_REMEMBERED_LINES = 20_000
_LOOSE_PARTS = 1000
_UNKNOWN = FieldSpec(0, "", "Opaque")
_NODE_TENSOR = ["NodeDef", "NodeDef.AttrEntry", "AttrValue", "TensorProto"]
_HASH = ord("#")

Action = tuple[int, FieldSpec, bytes]


@cache
def fields_by_name(message: str) -> dict[bytes, FieldSpec]:
    return {field.name.encode(): field for field in MESSAGES[message] if field.name != "left_in_file"}


def read_text(source: Source, start: int, container: Container) -> None:
    with warnings.catch_warnings():
        # Python warns of escapes that it does not know, and keeps them as they are.
        warnings.simplefilter("ignore")
        _Parser(source, container).read(start)


class _Frame:
    """An open message."""

    __slots__ = ("container", "field", "in_list", "joined", "lines", "parts", "start")

    def __init__(self, field: FieldSpec, start: int, lines: dict[bytes, Action], container: Container | None) -> None:
        self.field = field
        self.start = start
        self.lines = lines
        self.container = container
        self.parts: list[bytes | bytearray] = []
        self.joined = 0
        self.in_list: FieldSpec | None = None

    def compact(self) -> None:
        """Millions of listed values take far more memory apart than joined. The last may yet be continued."""
        if len(self.parts) - self.joined > _LOOSE_PARTS:
            self.parts[self.joined : -1] = [b"".join(self.parts[self.joined : -1])]
            self.joined += 1


class _Parser:
    """Whole lines that repeat, which is most of a graph, are looked up; the rest goes token by token."""

    def __init__(self, source: Source, root: Container) -> None:
        self._source = source
        self._root = root
        self._lines: dict[str, dict[bytes, Action]] = {message: {} for message in MESSAGES}
        self._stack = [_Frame(FieldSpec(0, "", root.message), 0, self._lines[root.message], root)]
        self._named: FieldSpec | None = None  # the field whose value comes next
        self._named_at = 0
        self._sign = b""  # which may stand apart from its number
        self._position = 0

    def read(self, position: int) -> None:
        try:
            while position < self._source.size:
                data = self._source.read_up_to(position, CHUNK)
                cut = len(data) if position + len(data) == self._source.size else data.rfind(b"\n")
                if cut < 0:
                    position = self._read_tokens(data, position, complete=False)
                else:
                    self._read_lines(data[:cut], position)
                    self._source.done(cut)
                    position += cut + 1
                self._stack[-1].compact()
        except (ValueError, OverflowError):
            raise self._error("a value does not fit its field") from None
        if len(self._stack) > 1 or self._named:
            raise DamagedFileError(self._source.path, "truncated: the text ends in the middle of a message")
        self._finish(self._stack[0], self._root)

    def _read_lines(self, data: bytes, position: int) -> None:
        stack = self._stack
        for line in data.split(b"\n"):
            frame, end = stack[-1], position + len(line) + 1
            self._position = position
            action = None
            if self._named is None and frame.in_list is None:
                action = frame.lines.get(line) or self._learn(frame, line)
            if action is None:
                self._read_tokens(line, position, complete=True)
            elif action[0] == _VALUE:
                frame.parts.append(action[2])
            elif action[0] == _OPEN:
                self._open(action[1], position)
            else:
                self._close(min(end, self._source.size))
            position = end

    def _learn(self, frame: _Frame, line: bytes) -> Action | None:
        match = _STATEMENT.fullmatch(line) if len(line) < LARGE_MESSAGE else None
        if match is None:
            return None
        closes, name, opens, word, text = match.groups()
        field = fields_by_name(frame.field.type).get(name, _UNKNOWN)
        action: Action
        if closes:
            action = (_CLOSE, field, b"")
        elif field is _UNKNOWN:
            return None
        elif opens:
            action = (_OPEN, field, b"")
        else:
            encoded = encode_word(field, word) if word else self._encode_string(field, text)
            if encoded is None:
                return None
            action = (_VALUE, field, encoded)
        if len(frame.lines) >= _REMEMBERED_LINES:
            frame.lines.clear()
        frame.lines[line] = action
        return action

    def _read_tokens(self, data: bytes, base: int, *, complete: bool) -> int:
        """Reads one line, or the start of a very long one, and returns the offset that it reached."""
        position = 0
        while (match := _TOKEN.match(data, position)) and match.lastindex:
            start, position = match.span(match.lastindex)
            self._position = base + start
            if match[1]:
                if position == len(data) and not complete:
                    if start == 0:
                        raise self._error("a word has no end")
                    return base + start
                self._word(match[1])
            elif data[start] == _HASH:
                return base + len(data) if complete else self._line_end(base + start)
            elif data[start] in b"\"'":
                close = closing_quote(data, position, data[start])
                if close < 0 and complete:
                    at_end = base + len(data) == self._source.size
                    raise (
                        self._source.truncated(self._source.size + 1)
                        if at_end
                        else self._error("a quote is not closed")
                    )
                if close < 0:
                    return self._long_string(base + start)
                self._string(unescape(data[position:close]))
                position = close + 1
            else:
                self._punctuation(data[start])
        return base + len(data)

    def _line_end(self, position: int) -> int:
        while (data := self._source.read_up_to(position, CHUNK)) and b"\n" not in data:
            position += len(data)
        return position + max(0, data.find(b"\n"))

    def _take_field(self) -> FieldSpec | None:
        field, self._named = self._named or self._stack[-1].in_list, None
        return field

    def _word(self, word: bytes) -> None:
        if word == b"-" and not self._sign:
            self._sign = word
            return
        word, self._sign = self._sign + word, b""
        frame, field = self._stack[-1], self._take_field()
        if field is None:
            self._named, self._named_at = fields_by_name(frame.field.type).get(word, _UNKNOWN), self._position
            if self._named is _UNKNOWN and frame.field is not _UNKNOWN:
                self._root.skipped.add(f"{frame.field.name}.{word.decode()}".lstrip("."))
        elif field is not _UNKNOWN:
            encoded = encode_word(field, word)
            if encoded is None:
                self._root.skipped.add(word.decode())
            else:
                frame.parts.append(encoded)

    def _encode_string(self, field: FieldSpec, value: bytes) -> bytes:
        if field.type not in ("string", "bytes"):
            raise self._error(f"`{field.name}` cannot be a string")
        return wire.delimited(field.number, value)

    def _string(self, value: bytes) -> None:
        frame, field = self._stack[-1], self._take_field()
        if field is None:
            self._continue_string(frame, value)
        elif field is _UNKNOWN:
            frame.parts.append(b"")
        else:
            frame.parts.append(self._encode_string(field, value))

    def _continue_string(self, frame: _Frame, value: bytes) -> None:
        """Literals side by side are one string."""
        if not frame.parts:
            raise self._error("a string has no field name")
        if frame.parts[-1]:
            frame.parts[-1] = wire.extended(frame.parts[-1], value)

    def _long_string(self, offset: int) -> int:
        literal = LongLiteral(self._source, offset)
        in_node_tensor = [frame.field.type for frame in self._stack[-4:]] == _NODE_TENSOR
        if in_node_tensor and self._named and self._named.name == "tensor_content":
            self._named = None
            digest, stored = digest_chunks(literal)
            self._root.left_in_file += stored
            left = note(digest, stored, offset, literal.end - offset, ESCAPED_CONTENT)
            self._stack[-1].parts.append(left)
        else:
            self._string(b"".join(literal))
        return literal.end

    def _punctuation(self, mark: int) -> None:
        frame = self._stack[-1]
        if mark in b"{<":
            start = self._named_at if self._named else self._position
            field = self._take_field()
            if field is None:
                raise self._error("a message has no field name")
            self._open(field, start)
        elif mark in b"}>" and self._named is None:
            self._close(self._position + 1)
        elif mark == ord("[") and self._named:
            frame.in_list = self._take_field()
        elif mark == ord("]"):
            frame.in_list = None
        # A "[" without a name starts an extension's name, which is then read as an unknown field.
        elif mark not in b":,;[":
            raise self._error(f"unexpected {chr(mark)!r}")

    def _open(self, field: FieldSpec, start: int) -> None:
        if field.type not in MESSAGES:
            raise self._error(f"`{field.name}` cannot be a message")
        limits.DEPTH.check(len(self._stack))
        parent = self._stack[-1].container
        leads_to_nodes = parent is not None and CHILD.get(parent.message) == (field.number, field.type)
        container = parent.open_child() if parent is not None and leads_to_nodes else None
        self._stack.append(_Frame(field, start, self._lines[field.type], container))

    def _close(self, end: int) -> None:
        if len(self._stack) == 1:
            raise self._error("a brace closes nothing")
        frame = self._stack.pop()
        parent, number = self._stack[-1], frame.field.number
        if frame.container is not None:
            frame.container.file_bytes += end - frame.start
            self._finish(frame, frame.container)
        elif number:
            encoded = wire.delimited(number, b"".join(frame.parts))
            if parent.container is None:
                parent.parts.append(encoded)
            elif number == NODE_FIELD.get(parent.container.message):
                parent.container.add_nodes(encoded, [end - frame.start])
            else:
                parent.container.add_field(number, encoded, end - frame.start)

    @staticmethod
    def _finish(frame: _Frame, container: Container) -> None:
        container.fields += map(bytes, frame.parts)
        container.nodes.flush()

    def _error(self, cause: str) -> DamagedFileError:
        line = 1 + sum(block.count(b"\n") for block in self._source.blocks(0, self._position))
        return DamagedFileError(self._source.path, f"not valid text format at line {line:,}: {cause}")
