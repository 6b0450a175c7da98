"""How columns are selected and ranked."""

import ast
from dataclasses import dataclass
from typing import Any, Literal

from automl_bench.contract import InputError, Params
from automl_bench.settings.options import Count, Names, Seconds, option
from automl_bench.settings.run import WorkSettings

SelectMethod = Literal["sbs", "sfs", "sbfs", "sffs", "aic", "bic", "l1", "rfe"]
Direction = Literal["forward", "backward", "both"]
ImportanceMethod = Literal["permutation", "forest", "coefficients", "mutual_info"]


@dataclass(frozen=True, kw_only=True)
class ModelSettings(WorkSettings):
    """The model"""

    model: str | None = option(None, "NAME", "the model that scores the columns (default: by task and size)")
    param: dict[str, Any] = option({}, "KEY=VALUE", "fix one of its parameters; repeatable")
    time: Seconds | None = option(None, "SECONDS", "end within about this wall time")

    def params(self) -> Params:
        """`param`, with text such as `3`, `true` or `(8, 4)` parsed as a Python literal."""
        return {key: _literal(value) for key, value in self.param.items()}


@dataclass(frozen=True, kw_only=True)
class SelectSettings(ModelSettings):
    """The selection"""

    method: SelectMethod | None = option(
        None, "METHOD", "sbs, sfs, sbfs, sffs, aic, bic, l1 or rfe (default: sbs, sfs or l1, by width)"
    )
    direction: Direction | None = option(None, "WAY", "for aic and bic: forward, backward or both (default)")
    features: Count | None = option(
        None, "K", "how many columns to keep (default: the fewest within one standard error of the best)"
    )
    keep: Names = option((), "COL,...", "columns that are always kept")
    out: str | None = option(None, "FILE", "write the table with the chosen columns only")
    html: str | None = option(None, "FILE", "draw the path in an HTML file")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.direction and self.method not in {"aic", "bic"}:
            raise InputError("--direction goes with --method aic or bic; the other methods have their own")


@dataclass(frozen=True, kw_only=True)
class ImportanceSettings(ModelSettings):
    """The ranking"""

    method: ImportanceMethod = option(
        "permutation", "METHOD", "permutation (default), forest, coefficients or mutual_info"
    )
    dataset: str | None = option(None, "NAME", "which data set of a run that has several")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method != "permutation" and (self.model or (self.param and self.method != "forest")):
            raise InputError(f"--method {self.method} takes no --model, and only forest takes --param")


def _literal(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return ast.literal_eval(value.capitalize() if value.lower() in {"true", "false", "none"} else value)
    except (ValueError, SyntaxError):
        return value
