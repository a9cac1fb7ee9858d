"""A list or an object as Python or NumPy prints it, which is how pandas saves one in a cell."""

import ast
import json
import re
import warnings
from typing import Any

from pentad.formats.json_text import json_or_text

# Text with this start is meant as a list, and so is never one passage if it cannot be read.
_ITEM = r"""["'{]|(?:np\.\w+|array|list|[A-Z][a-z]\w*)\((?:["'\[]|\w+=)"""
STARTS_A_LIST = re.compile(rf"\s*\[+\s*(?:{_ITEM})")
_STARTS = re.compile(rf"""\s*(?:array\()?(?:[\[{{(]+\s*(?:{_ITEM}|None\b|nan\b)|\[\s*\d+\s+\d)""")
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\w.+-]+\(?|\S""", re.DOTALL)
_MOST_TOKENS = 400_000  # the parser takes up to a kilobyte for each
_WRAPPERS = re.compile(r"array|list|(?:np|numpy)\.\w+")


def printed_or_text(text: str) -> Any:
    """Nothing is run: the text is parsed, and only its constants are taken."""
    if not _STARTS.match(text):
        return text
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_with_commas(text), mode="eval")
        value = json_or_text(json.dumps(_value(tree.body)))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text
    return value if isinstance(value, list | dict) else text


def _with_commas(text: str) -> str:
    """NumPy prints none between items, and Python would join such neighbours into one string."""
    pieces: list[str] = []
    depth, after_value = 0, False
    for count, found in enumerate(_TOKEN.finditer(text)):
        token = found[0]
        if count > _MOST_TOKENS or (count and not depth) or token in ("'", '"'):
            raise ValueError
        if after_value and token not in (",", ":", "=", "]", "}", ")"):
            pieces.append(",")
        opens = token[-1] in "[{("
        depth += opens - (token in "]})")
        after_value = not opens and token not in ",:="
        pieces.append(token.replace("\r", "\\r").replace("\n", "\\n"))
    return "".join(pieces)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Dict(keys, values):
            return {_value(key): _value(item) for key, item in zip(keys, values, strict=True)}
        case ast.Name("nan") | None:
            return None
        case ast.Call(function, [held]) if _WRAPPERS.fullmatch(ast.unparse(function)):
            return _value(held)
        case ast.Call(_, [], fields):  # such as LangChain's Document(page_content='…')
            return {field.arg: _value(field.value) for field in fields}
    return ast.literal_eval(node)  # the `...` of a shortened array is no JSON, and so is refused
