"""Reads the script's text for the line to edit, and for the names on it."""

import ast
import re
from collections.abc import Sequence
from itertools import takewhile

from graphaudit._analysis.scripts.syntax import Parse, calls_at, file_of, is_in_loop, name_of
from graphaudit._model.live import Location

_Stack = tuple[Location, ...]
_ASSIGNS = ("assign", "assign_add", "assign_sub")
_LONGEST_NAME = 60


def building_calls(stacks: Sequence[_Stack], parse: Parse) -> set[Location]:
    """Of the stacks that build a model again, the calls that stand for all the lines below them."""
    outermost_first = zip(*(reversed(stack) for stack in stacks), strict=False)
    shared = [frames[0] for frames in takewhile(lambda frames: len(set(frames)) == 1, outermost_first)]
    apart = {stack[-len(shared) - 1] for stack in stacks if len(stack) > len(shared)}

    def repeats(line: Location) -> bool:
        return is_in_loop(parse(file_of(line)), line.line)

    if not shared or (apart and all(line.function != "__init__" and repeats(line) for line in apart)):
        return apart
    lead = shared[-1]
    # A constructor stands for what it calls, unless the loop is inside it.
    for position in reversed(range(1, len(shared))):
        if repeats(shared[position]):
            break
        if shared[position].function == "__init__":
            lead = shared[position - 1]
    return {lead}


def own_names(line: Location, parse: Parse) -> dict[str, str]:
    """What the line calls the things that a fix speaks of."""
    tree, names = parse(file_of(line)), {}
    for call in calls_at(tree, line.line) if tree else ():
        function, owner = name_of(call.func), getattr(call.func, "value", None)
        is_method = owner is not None and not _is_tensorflow(owner)
        if function == "run" and owner:
            names["sess"] = ast.unparse(owner)
        elif function.endswith("variables_initializer") and not call.args:
            names["initializer"] = function
        elif function.startswith("make_") and function.endswith("_iterator"):
            dataset = owner if is_method else next(iter(call.args), None)
            names |= {"dataset": ast.unparse(dataset)} if dataset and _is_plain_name(dataset) else {}
        elif function in _ASSIGNS and len(operands := [*([owner] if is_method and owner else []), *call.args]) > 1:
            names |= {"method": function, "value": ast.unparse(operands[1])}
            names |= {"variable": ast.unparse(operands[0])} if _is_plain_name(operands[0]) else {}
    return {word: name for word, name in names.items() if len(name) <= _LONGEST_NAME}


def _is_tensorflow(node: ast.expr) -> bool:
    return re.match(r"(tf\w*|tensorflow|state_ops)\b", ast.unparse(node)) is not None


def _is_plain_name(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_plain_name(node.value))
