"""The plain words that close a run."""

import math

from automl_bench.analysis.result import Result
from automl_bench.contract import STAGES
from automl_bench.report.text import difference, number
from automl_bench.store.schema import ENSEMBLE, Decision, Estimate, Leaderboard, Row

# A difference is too uncertain to judge when its margin is this share of the lead over the baseline.
WIDE = 0.1


def verdict(result: Result, leaderboard: Leaderboard) -> list[str]:
    """Sentences, the one that names the model first."""
    if result.record.error:
        return [f"{result.record.name} could not be used: {result.record.error}"]
    if leaderboard.chosen is None or leaderboard.expected is None or not result.scored_rows:
        return ["No model other than the baseline could be scored."]
    sentences = [_headline(result, leaderboard)]
    if leaderboard.metric != result.record.metric:
        sentences.append(f"The search tuned for {result.record.metric}, and predict uses its winner.")
    else:
        sentences += _explanations(result, leaderboard)
    if decision := leaderboard.decision:
        positive = result.dataset.signature.classes[1]
        sentences.append(
            f"It predicts {positive!r} above a probability threshold of {decision.threshold:.3g}"
            f" (chosen for {decision.tuned_for}): {_rates(decision)} in cross-validation."
        )
    if holdout := result.dataset.holdout:
        rates = f", with {_rates(measured)}" if (measured := result.dataset.holdout_decision) else ""
        sentences.append(
            f"On the rows set aside it scored {result.record.metric} {with_interval(holdout)}{rates}."
        )
    sentences += result.record.test_warnings
    return [*sentences, *_stage_findings(result, leaderboard), *result.record.leaks]


def new_rows(result: Result) -> str:
    """The rows for which the scores hold."""
    group, order = result.dataset.settings.group, result.dataset.settings.order_by
    later = f"later rows by {order!r}" if order else "new rows"
    return f"{later if order else 'rows'} with a new {group!r}" if group else later


def _explanations(result: Result, leaderboard: Leaderboard) -> list[str]:
    """Why the first row is first, and why what to expect differs from it."""
    first, sentences = leaderboard.rows[0], []
    assert leaderboard.expected is not None and first.adjusted is not None
    for second in leaderboard.rows[1:2]:
        if second.adjusted is not None and leaderboard.sign * (second.adjusted - first.adjusted) < 0:
            rule = "The ensemble is used unless a single model is clearly better"
            sentences.append(f"{rule}, and {second.model} is not.")
    if leaderboard.metric == "precision" and (silent := first.fold_scores.count(None)):
        sentences.append(f"It calls no row positive in {silent} of {len(first.fold_scores)} folds.")
    if any(row.nested is not None for row in leaderboard.rows):
        sentences.append("What to expect is the whole search's score on outer folds.")
    elif leaderboard.recent:
        sentences.append(
            "What to expect leaves out the early periods, whose models had under half of the rows."
        )
    elif leaderboard.close_models and number(leaderboard.expected.score) != number(first.adjusted):
        sentences.append(
            f"That is its adjusted score, {number(first.adjusted)}, less the luck of being picked among "
            f"{leaderboard.close_models} close models."
        )
    return sentences


def _is_tied(row: Row) -> bool:
    """Tied by its own difference, and not merely for lying above a row that is."""
    return bool(row.tied and row.difference and row.difference.low <= 0 <= row.difference.high)


def _rates(decision: Decision) -> str:
    precision, recall = (
        "undefined" if rate is None else f"{rate:.0%}" for rate in (decision.precision, decision.recall)
    )
    return f"precision {precision}, recall {recall}"


def _headline(result: Result, leaderboard: Leaderboard) -> str:
    assert leaderboard.expected is not None
    expect = f"expect {leaderboard.metric} {with_interval(leaderboard.expected)} on {new_rows(result)}"
    baselines = [leaderboard.row(name) for name in result.record.baselines]
    if any(row.tied for row in baselines):
        found = "Nothing beats the baseline, which ignores the features, by more than chance"
        return f"{found}: with {leaderboard.chosen}, {expect}."
    best = leaderboard.rows[0]
    tied = [
        row
        for row in leaderboard.rows[1:]
        if _is_tied(row) and row.model not in (leaderboard.chosen, ENSEMBLE)
    ]
    if not tied or best.model != leaderboard.chosen:
        return f"Use {leaderboard.chosen}: {expect}."
    fastest = min(tied, key=lambda row: (row.fit_seconds or 0) + (row.predict_seconds or 0))
    assert fastest.difference is not None and best.adjusted is not None
    low, high = fastest.difference.low, fastest.difference.high
    lead = abs(best.adjusted - next((row.adjusted for row in baselines if row.adjusted is not None), 0))
    doubt = ", and there are too few rows to tell them apart" if (high - low) / 2 > WIDE * lead else ""
    return (
        f"Use {leaderboard.chosen}: {expect}; the fastest model tied with it is {fastest.model}"
        f" (difference {difference(low, best.adjusted)} to {difference(high, best.adjusted)}){doubt}."
    )


def _stage_findings(result: Result, leaderboard: Leaderboard) -> list[str]:
    """For each stage that the user had searched, how its choices did."""
    if leaderboard.metric != result.record.metric:
        return []
    findings, better = [], max if leaderboard.greater_is_better else min
    for stage in STAGES:
        scores: dict[str, list[float]] = {}
        for trial in result.dataset.trials.values():
            choice = trial.params.get(f"preprocess.{stage}")
            if choice in result.dataset.settings.preprocess and trial.score is not None:
                scores.setdefault(choice, []).append(trial.score)
        if len(scores) > 1:
            listed = ", ".join(f"{choice} {number(better(found))}" for choice, found in scores.items())
            findings.append(f"Best cross-validated score by {stage} stage: {listed}.")
    return findings


def with_interval(estimate: Estimate) -> str:
    if math.isnan(estimate.score):
        return "unknown"
    return f"{number(estimate.score)} (95% interval {number(estimate.low)} to {number(estimate.high)})"
