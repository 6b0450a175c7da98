"""Trying plugins on every task that they declare, in workers that may hang or crash."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from automl_bench.authoring.estimator_checks import model_checks, preprocessor_checks
from automl_bench.authoring.function_checks import dataset_checks, metric_checks
from automl_bench.authoring.samples import Check, Samples, make_samples
from automl_bench.contract import InputError, one_line, unknown
from automl_bench.registry import Entry, Registry, load_registry
from automl_bench.registry.loading import KINDS, missing_requirement, unavailable_reason
from automl_bench.registry.models import as_model
from automl_bench.workers.jobs import Job, Reply, run_all
from automl_bench.workers.pool import open_pool

TIMEOUT = 20.0
CHECKS: dict[str, Callable[[Samples, Any, Any], Iterator[Check]]] = {
    "model": model_checks,
    "preprocessor": preprocessor_checks,
    "metric": metric_checks,
    "dataset": dataset_checks,
}
FIX_FOR_CRASH = "Make it end by itself, without crashing or exiting, on a table of 150 rows."
FIX_FOR_PICKLING = "Keep open files, locks and generators out of the plugin's definition."


@dataclass(frozen=True)
class Finding:
    """The result of one check of one plugin on one task."""

    kind: str
    name: str
    task: str | None
    check: str
    status: Literal["passed", "failed", "skipped"] = "passed"
    reason: str | None = None
    fix: str | None = None

    def __str__(self) -> str:
        task = f" ({self.task})" if self.task else ""
        fix = f"\n  Fix: {self.fix}" if self.fix else ""
        return f"{self.name}{task}: {self.status} '{self.check}': {self.reason}{fix}"


def check_plugin(*targets: Any, **options: Any) -> list[Finding]:
    """Raise an AssertionError that says what to fix, unless every target conforms.

    A target is a plugin object, an estimator, or a plugin's name, package or file.

    >>> check_plugin("my_plugin.py", fit_timeout=60)  # doctest: +SKIP
    """
    __tracebackhide__ = True
    findings = run_checks(targets, **options)
    if failures := [str(finding) for finding in findings if finding.status == "failed"]:
        raise AssertionError("\n".join(failures))
    return findings


def run_checks(
    targets: Sequence[Any],
    plugin: Sequence[str] = (),
    fit_timeout: float = TIMEOUT,
    workers: int | None = None,
) -> list[Finding]:
    """Every finding, plugin by plugin and task by task. `plugin` names more files to load."""
    if not targets:
        raise InputError("Nothing to check: name a plugin")
    registry, findings = load_registry(plugin), []
    jobs: list[Job] = []
    for target in targets:
        entries, registry = _entries(target, registry)
        for entry in entries:
            if entry.reason:
                findings.append(_unavailable(entry, alone=len(entries) == 1))
                continue
            for task in sorted(getattr(entry.plugin, "tasks", ())) or [None]:
                blank = Finding(entry.kind, entry.name, task, "reaches a worker")
                jobs.append(Job((len(jobs), blank), _run_checks_on, (entry.plugin, blank), fit_timeout))
    with open_pool(workers) as pool:
        pool.share(make_samples(registry, [job.args[0] for job in jobs]))
        replies = sorted(run_all(pool, jobs), key=lambda reply: reply.key[0])
    return findings + [finding for reply in replies for finding in _findings(reply)]


def _entries(target: Any, registry: Registry) -> tuple[list[Entry], Registry]:
    """The plugins that `target` stands for, and a registry that also has those of its file."""
    if not isinstance(target, str | os.PathLike):
        plugin: Any = target if isinstance(target, tuple(KINDS.values())) else as_model(target, registry)
        kind = next(kind for kind, plugin_class in KINDS.items() if isinstance(plugin, plugin_class))
        return [Entry(kind, plugin.name, "", plugin, unavailable_reason(plugin))], registry
    name = os.fspath(target)
    if name.endswith(".py") or not isinstance(target, str):
        path = str(Path(name).resolve())
        if not any(path in (entry.source, entry.file) for entry in registry.entries):
            files = [entry.source for entry in registry.entries if entry.source.endswith(".py")]
            registry = load_registry([*files, path])
        entries = [entry for entry in registry.entries if path in (entry.source, entry.file)]
        return entries or [Entry("plugin", name, path, reason="its hooks yield nothing")], registry
    spellings = {name, name.lower().replace("-", "_"), name.lower().replace("_", "-")}
    if entries := [entry for entry in registry.entries if spellings & {entry.name, entry.source}]:
        return entries, registry
    raise unknown("plugin", name, dict.fromkeys(entry.name for entry in registry.entries))


def _unavailable(entry: Entry, alone: bool) -> Finding:
    """A package's plugin that only lacks an optional library is skipped."""
    optional = not alone and entry.plugin is not None and entry.reason == missing_requirement(entry.plugin)
    return Finding(entry.kind, entry.name, None, "loads", "skipped" if optional else "failed", entry.reason)


def _run_checks_on(samples: Samples, plugin: Any, blank: Finding) -> Iterator[Finding]:
    """Runs in a worker. Each check is announced first, so that a hang or a crash is reported under its name."""
    if reason := missing_requirement(plugin, load=True):
        yield replace(blank, check="loads", status="failed", reason=reason)
        return
    for check in CHECKS[blank.kind](samples, plugin, blank.task):
        announced = replace(blank, check=check.name)
        yield announced
        try:
            check.run()
        except Exception as error:
            reason = str(error) if isinstance(error, AssertionError) and error.args else one_line(error)
            yield replace(announced, status="failed", reason=reason, fix=check.fix)
            if check.essential:
                return


def _findings(reply: Reply) -> list[Finding]:
    """The final finding of each check: a failure replaces the announcement that came before it."""
    values = list(reply.values)
    if reply.failure:
        fix = FIX_FOR_CRASH if values else FIX_FOR_PICKLING
        last = values[-1] if values else reply.key[1]
        values.append(replace(last, status="failed", reason=reply.failure.reason, fix=fix))
    return list({finding.check: finding for finding in values}.values())
