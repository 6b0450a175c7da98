"""Settings as TOML."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from automl_bench.contract import InputError
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings

RUN_WIDE = {"data", "dataset", "out", "plugin", "workers", "memory", "scheduler", "report"}


def read_config(path: str | Path) -> dict[str, Any]:
    """Read a TOML file's settings. Keys may use dashes. Files that it names are looked for beside it first."""
    try:
        values = _as_fields(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
        if isinstance(values.get("dataset"), dict):
            values["dataset"] = {name: _as_fields(table) for name, table in values["dataset"].items()}
        settings = build(RunSettings, values)
    except FileNotFoundError:
        raise InputError(f"No such config file: {path}") from None
    except (InputError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None

    def locate(name: str) -> str:
        beside = Path(path).parent / name
        return str(beside) if beside.is_file() else name

    given = [key for key in ("data", "plugin") if key in values]
    files = {key: [locate(name) for name in getattr(settings, key)] for key in given}
    return values | files | ({"test": locate(settings.test)} if settings.test else {})


def to_plain(settings: Any) -> dict[str, Any]:
    """The settings that differ from their defaults, as lists, dicts and scalars."""
    defaults = vars(type(settings)())
    changed = {name: value for name, value in vars(settings).items() if value != defaults[name]}
    return msgspec.json.decode(msgspec.json.encode(changed, enc_hook=repr))


def to_toml(values: dict[str, Any]) -> str:
    return tomli_w.dumps(_without_none(values))


def check_dataset_table(name: str, values: dict[str, Any]) -> None:
    if misplaced := sorted(RUN_WIDE & values.keys()):
        raise InputError(f"Bad setting dataset.{name}.{misplaced[0]}: it applies to the whole run")


def _as_fields(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    fields = {key.replace("-", "_"): value for key, value in values.items()}
    for key in ("racing", "ensemble", "report", "nested", "calibrate"):
        if isinstance(fields.get(f"no_{key}"), bool):
            fields[key] = not fields.pop(f"no_{key}")
    return fields


def _without_none(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_none(item) for item in value if item is not None]
    return value
