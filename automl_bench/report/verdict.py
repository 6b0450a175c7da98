"""The plain words that close a run."""

import math

from automl_bench.contract import STAGES
from automl_bench.report.text import gap, number
from automl_bench.statistics.intervals import Estimate
from automl_bench.statistics.result import Result
from automl_bench.statistics.standings import Row, Standings
from automl_bench.store.records import ENSEMBLE

# A difference is too uncertain to judge when its margin is this share of the lead over the baseline.
WIDE = 0.1


def verdict(result: Result, standings: Standings) -> list[str]:
    """Sentences, the one that names the model first."""
    if result.record.error:
        return [f"{result.record.name} could not be used: {result.record.error}"]
    if standings.chosen is None or standings.expected is None or not scored_models(result):
        return ["No model other than the baseline could be scored."]
    sentences = [_headline(result, standings)]
    if standings.metric != result.record.metric:
        sentences.append(f"The search tuned for {result.record.metric}, and predict uses its winner.")
    if holdout := result.holdout:
        sentences.append(f"On the rows set aside it scored {result.record.metric} {with_interval(holdout)}.")
    sentences += result.record.test_warnings
    if decision := standings.decision:
        precision, recall = (
            "undefined" if own is None else f"{own:.0%}" for own in (decision.precision, decision.recall)
        )
        sentences.append(
            f"It predicts {result.schema.classes[1]!r} above a probability threshold of {decision.threshold:.3g}"
            f" (chosen for {decision.tuned_for}): precision {precision}, recall {recall}."
        )
    return [*sentences, *_stage_findings(result, standings), *result.record.leaks]


def scored_models(result: Result) -> list[Row]:
    """The rows that have a score, apart from the baseline."""
    baselines = result.record.baselines
    return [row for row in result.standings().rows if row.status == "ok" and row.model not in baselines]


def _headline(result: Result, standings: Standings) -> str:
    assert standings.expected is not None
    expect = f"expect {standings.metric} {with_interval(standings.expected)} on new rows"
    baselines = [standings.row(name) for name in result.record.baselines]
    if any(row.tied for row in baselines):
        found = "Nothing beats the baseline, which ignores the features, by more than chance"
        return f"{found}: with {standings.chosen}, {expect}."
    best = standings.rows[0]
    rivals = [row for row in standings.rows[1:] if row.tied and row.model not in (standings.chosen, ENSEMBLE)]
    if not rivals or best.model != standings.chosen:
        return f"Use {standings.chosen}: {expect}."
    fastest = min(rivals, key=lambda row: (row.fit_seconds or 0) + (row.predict_seconds or 0))
    assert fastest.difference is not None and best.adjusted is not None
    low, high = fastest.difference.low, fastest.difference.high
    lead = abs(best.adjusted - next((row.adjusted for row in baselines if row.adjusted is not None), 0))
    doubt = ", and there are too few rows to tell them apart" if (high - low) / 2 > WIDE * lead else ""
    return (
        f"Use {standings.chosen}: {expect}; the fastest model tied with it is {fastest.model}"
        f" (difference {gap(low, best.adjusted)} to {gap(high, best.adjusted)}){doubt}."
    )


def _stage_findings(result: Result, standings: Standings) -> list[str]:
    """For each stage that the user had searched, how its choices did."""
    if standings.metric != result.record.metric:
        return []
    findings, better = [], max if standings.greater_is_better else min
    for stage in STAGES:
        scores: dict[str, list[float]] = {}
        for trial in result.trials:
            choice = trial.params.get(f"preprocess.{stage}")
            if choice in result.settings.preprocess and trial.score is not None:
                scores.setdefault(choice, []).append(trial.score)
        if len(scores) > 1:
            listed = ", ".join(f"{choice} {number(better(own))}" for choice, own in scores.items())
            findings.append(f"Best cross-validated score by {stage} stage: {listed}.")
    return findings


def with_interval(estimate: Estimate) -> str:
    if math.isnan(estimate.score):
        return "unknown"
    return f"{number(estimate.score)} (95% interval {number(estimate.low)} to {number(estimate.high)})"
