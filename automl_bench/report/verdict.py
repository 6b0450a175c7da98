"""The plain words that close a run."""

import math

from automl_bench.contract import STAGES
from automl_bench.report.text import gap, number
from automl_bench.statistics.intervals import Estimate
from automl_bench.statistics.result import Result
from automl_bench.statistics.standings import Decision, Row, Standings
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
    else:
        sentences += _explanations(result, standings)
    if decision := standings.decision:
        sentences.append(
            f"It predicts {result.schema.classes[1]!r} above a probability threshold of {decision.threshold:.3g}"
            f" (chosen for {decision.tuned_for}): {_rates(decision)} in cross-validation."
        )
    if holdout := result.holdout:
        rates = f", with {_rates(measured)}" if (measured := result.holdout_decision) else ""
        sentences.append(
            f"On the rows set aside it scored {result.record.metric} {with_interval(holdout)}{rates}."
        )
    sentences += result.record.test_warnings
    return [*sentences, *_stage_findings(result, standings), *result.record.leaks]


def scored_models(result: Result) -> list[Row]:
    """The rows that have a score, apart from the baseline."""
    baselines = result.record.baselines
    return [row for row in result.standings().rows if row.status == "ok" and row.model not in baselines]


def new_rows(result: Result) -> str:
    """The rows for which the scores hold."""
    group, order = result.settings.group, result.settings.order_by
    later = f"later rows by {order!r}" if order else "new rows"
    return f"{later if order else 'rows'} with a new {group!r}" if group else later


def _explanations(result: Result, standings: Standings) -> list[str]:
    """Why the first row is first, and why what to expect differs from it."""
    first, sentences = standings.rows[0], []
    assert standings.expected is not None and first.adjusted is not None
    ahead = [
        row
        for row in standings.rows[1:2]
        if row.adjusted is not None and standings.sign * (row.adjusted - first.adjusted) < 0
    ]
    if ahead:
        sentences.append(
            f"The ensemble is used unless a single model is clearly better, and {ahead[0].model} is not."
        )
    if standings.metric == "precision" and (silent := first.fold_scores.count(None)):
        sentences.append(f"It calls no row positive in {silent} of {len(first.fold_scores)} folds.")
    if any(row.nested is not None for row in standings.rows):
        sentences.append("What to expect is the whole search's score on outer folds.")
    elif standings.recent:
        sentences.append(
            "What to expect leaves out the early periods, whose models had under half of the rows."
        )
    elif standings.rivals and number(standings.expected.score) != number(first.adjusted):
        sentences.append(
            f"That is its adjusted score, {number(first.adjusted)}, less the luck of being picked among "
            f"{standings.rivals} close models."
        )
    return sentences


def _is_level(row: Row) -> bool:
    """Tied by its own difference, and not merely for lying above a row that is."""
    return bool(row.tied and row.difference and row.difference.low <= 0 <= row.difference.high)


def _rates(decision: Decision) -> str:
    precision, recall = (
        "undefined" if rate is None else f"{rate:.0%}" for rate in (decision.precision, decision.recall)
    )
    return f"precision {precision}, recall {recall}"


def _headline(result: Result, standings: Standings) -> str:
    assert standings.expected is not None
    expect = f"expect {standings.metric} {with_interval(standings.expected)} on {new_rows(result)}"
    baselines = [standings.row(name) for name in result.record.baselines]
    if any(row.tied for row in baselines):
        found = "Nothing beats the baseline, which ignores the features, by more than chance"
        return f"{found}: with {standings.chosen}, {expect}."
    best = standings.rows[0]
    rivals = [
        row for row in standings.rows[1:] if _is_level(row) and row.model not in (standings.chosen, ENSEMBLE)
    ]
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
