"""What each name of a Python file imports, read from its source without running it."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from automl_bench.contract.hooks import PROJECT

EVERYTHING, NOTHING = "*", ""
Import = tuple[str, str]  # a module, with leading dots if it is relative, and a name in it or EVERYTHING


@dataclass
class _Part:
    """A statement or a function: the names that it sets and reads, and what it imports."""

    sets: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    imports: set[Import] = field(default_factory=set)
    functions: list[tuple[int, ast.AST]] = field(default_factory=list)  # within it, by first line


class Outline:
    def __init__(self, source: bytes) -> None:
        statements = ast.parse(source).body
        self._parts = [_part(statement) for statement in statements]
        read = {name for part in self._parts for name in part.reads}
        self._effects = [
            part
            for part, statement in zip(self._parts, statements, strict=True)
            if _is_for_effect(statement, part, read)
        ]

    def imports_of_name(self, name: str) -> set[Import]:
        """For NOTHING, only what merely importing the file may bring about. For an unknown name, all."""
        setters = [part for part in self._parts if name in part.sets and name != EVERYTHING]
        return self._imports([] if name == NOTHING else setters or self._parts)

    def imports_of_function(self, first_line: int) -> set[Import]:
        found = [_part(node) for part in self._parts for line, node in part.functions if line == first_line]
        return self._imports(found or self._parts)

    def _imports(self, parts: Iterable[_Part]) -> set[Import]:
        pending, followed, imports = [*parts, *self._effects], set[str](), set[Import]()
        while pending:
            part = pending.pop()
            imports |= part.imports
            if names := part.reads - followed:
                followed |= names
                pending += [setter for setter in self._parts if setter.sets & names]
        return imports


def _is_for_effect(statement: ast.stmt, part: _Part, read: set[str]) -> bool:
    """Whether it may bear on any name: a call, a loop, or an import or a registration that nothing reads."""
    unread = not part.sets & read
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return unread and bool(statement.decorator_list) and not statement.name.startswith(PROJECT)
    loops = isinstance(statement, ast.For | ast.While | ast.With)
    return loops or not part.sets or (unread and bool(part.imports))


def _part(root: ast.AST) -> _Part:
    part = _Part()
    for node in ast.walk(root):
        match node:
            case ast.Name(name, context):
                (part.reads if isinstance(context, ast.Load) else part.sets).add(name)
            case ast.Subscript(ast.Name(name), _, ast.Store()) | ast.Attribute(
                ast.Name(name), _, ast.Store()
            ):
                part.sets.add(name)
            case ast.Import(aliases):
                part.sets |= {alias.asname or alias.name.partition(".")[0] for alias in aliases}
                part.imports |= {(alias.name, EVERYTHING) for alias in aliases}
                part.imports |= {
                    (alias.name.partition(".")[0], EVERYTHING) for alias in aliases if not alias.asname
                }
            case ast.ImportFrom(module, aliases, level):
                part.sets |= {alias.asname or alias.name for alias in aliases}
                part.imports |= {("." * level + (module or ""), alias.name) for alias in aliases}
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(_, "import_module"),
                [ast.Constant(str(module)), *_],
            ):
                part.imports.add((module, EVERYTHING))
            case ast.ClassDef(name):
                part.sets.add(name)
            case ast.FunctionDef(name):
                part.sets.add(name)
                part.functions.append(
                    (node.decorator_list[0].lineno if node.decorator_list else node.lineno, node)
                )
            case ast.Lambda():
                part.functions.append((node.lineno, node))
    if isinstance(root, ast.FunctionDef | ast.ClassDef):  # its other names are local
        part.sets = {root.name}
    return part
