"""Summarises Python source: a hash that ignores comments and layout, and what it imports."""

import ast
import hashlib
from functools import cache
from typing import NamedTuple

_DYNAMIC = {"__import__", "exec", "import_module", "installed", "resolve_name"}


class Import(NamedTuple):
    module: str
    """With leading dots if it is relative."""
    name: str | None
    """None for `import module`."""


class Summary(NamedTuple):
    digest: str
    imports: tuple[Import, ...]
    """Those inside functions too."""
    is_dynamic: bool
    """Whether it may reach code that it does not import by name."""


@cache
def summarize(source: bytes) -> Summary:
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:  # Importing it will say so.
        return Summary(hashlib.sha256(source).hexdigest(), (), False)
    imports, names, parts = [], set(), []
    reads_docstrings = b"__doc__" in source
    pending: list[object] = [tree]
    while pending:  # `ast.dump` and `ast.walk` would take several times as long.
        node = pending.pop()
        if isinstance(node, list):
            node = [each for each in node if reads_docstrings or not _is_docstring(each)]
            parts.append(f"[{len(node)}")
            pending += node
        elif isinstance(node, ast.AST):
            parts.append(type(node).__name__)
            pending += [getattr(node, name) for name in node._fields]
            if isinstance(node, ast.Import):
                imports += [Import(alias.name, None) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                imports += [Import(module, alias.name) for alias in node.names]
        else:
            parts.append(repr(node))
            names.add(node)
    digest = hashlib.sha256("\n".join(parts).encode()).hexdigest()
    return Summary(digest, tuple(imports), bool(names & _DYNAMIC))


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
