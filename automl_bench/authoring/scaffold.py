"""Writing a new plugin package from the template."""

import re
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from string import Template

from automl_bench.contract import InputError
from automl_bench.registry import load_registry

FILES = {
    "pyproject.toml": "pyproject.toml.in",
    "README.md": "README.md.in",
    "$module.py": "plugin.py.in",
    "tests/test_$model.py": "test_plugin.py.in",
}


def write_package(folder: Path) -> dict[str, str]:
    """Write a package with one model, named after `folder`. Returns its `model`, `module` and `package` names."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", folder.name):
        rule = "use letters, digits, - and _, starting with a letter"
        raise InputError(f"Bad plugin name {folder.name!r}: {rule}")
    model = folder.name.lower().replace("-", "_").removeprefix("automl_bench_")
    module = f"automl_bench_{model}"
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} already exists: choose another name")
    if model in load_registry().of_kind("model") or find_spec(module):
        raise InputError(f"The name {model!r} is taken by an installed model or module: choose another")
    names = {"model": model, "module": module, "package": module.replace("_", "-")}
    for name, template in FILES.items():
        text = (resources.files(__package__) / "template" / template).read_text(encoding="utf-8")
        path = folder / Template(name).substitute(names)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(text).substitute(names), encoding="utf-8")
    return names
