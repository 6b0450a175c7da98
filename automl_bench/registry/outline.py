"""What each name of a Python file imports, read from its source without running it."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from automl_bench.contract.hooks import PROJECT

# In place of a name, these mean the whole module, and only the side effects of importing it.
EVERYTHING, NOTHING = "*", ""
Import = tuple[str, str]  # a module, with leading dots if it is relative, and a name in it or EVERYTHING


@dataclass
class _Block:
    """A statement or a function, with the names that it sets and reads and what it imports."""

    sets: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    imports: set[Import] = field(default_factory=set)
    functions: list[tuple[int, ast.AST]] = field(default_factory=list)  # those inside it, with first lines


class Outline:
    def __init__(self, source: bytes) -> None:
        statements = ast.parse(source).body
        self._blocks = [_block(statement) for statement in statements]
        read = {name for block in self._blocks for name in block.reads}
        pairs = zip(statements, self._blocks, strict=True)
        self._side_effects = [block for node, block in pairs if _has_side_effects(node, block, read)]

    def imports_of_name(self, name: str) -> set[Import]:
        """The imports that `name` depends on. An unknown name depends on all of the file's imports."""
        setters = [block for block in self._blocks if name in block.sets and name != EVERYTHING]
        return self._imports([] if name == NOTHING else setters or self._blocks)

    def imports_of_function(self, first_line: int) -> set[Import]:
        nodes = [node for block in self._blocks for line, node in block.functions if line == first_line]
        return self._imports(map(_block, nodes) if nodes else self._blocks)

    def _imports(self, blocks: Iterable[_Block]) -> set[Import]:
        pending, followed, imports = [*blocks, *self._side_effects], set[str](), set[Import]()
        while pending:
            block = pending.pop()
            imports |= block.imports
            if names := block.reads - followed:
                followed |= names
                pending += [setter for setter in self._blocks if setter.sets & names]
        return imports


def _has_side_effects(statement: ast.stmt, block: _Block, read: set[str]) -> bool:
    """Whether it may affect any name: a call, a loop, or an import or decorated definition that is never read."""
    unread = not block.sets & read
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return unread and bool(statement.decorator_list) and not statement.name.startswith(PROJECT)
    loops = isinstance(statement, ast.For | ast.While | ast.With)
    return loops or not block.sets or (unread and bool(block.imports))


def _block(root: ast.AST) -> _Block:
    block = _Block()
    for node in ast.walk(root):
        match node:
            case ast.Name(name, context):
                (block.reads if isinstance(context, ast.Load) else block.sets).add(name)
            case ast.Subscript(ast.Name(name)) | ast.Attribute(ast.Name(name)) if type(node.ctx) is ast.Store:
                block.sets.add(name)
            case ast.Import(aliases):
                for alias in aliases:
                    bound = alias.name if alias.asname else alias.name.partition(".")[0]
                    block.sets.add(alias.asname or bound)
                    block.imports |= {(alias.name, EVERYTHING), (bound, EVERYTHING)}
            case ast.ImportFrom(module, aliases, level):
                block.sets |= {alias.asname or alias.name for alias in aliases}
                block.imports |= {("." * level + (module or ""), alias.name) for alias in aliases}
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(_, "import_module"),
                [ast.Constant(str(module)), *_],
            ):
                block.imports.add((module, EVERYTHING))
            case ast.ClassDef(name):
                block.sets.add(name)
            case ast.FunctionDef(name):
                block.sets.add(name)
                first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
                block.functions.append((first_line, node))
            case ast.Lambda():
                block.functions.append((node.lineno, node))
    if isinstance(root, ast.FunctionDef | ast.ClassDef):  # its other names are local
        block.sets = {root.name}
    return block
