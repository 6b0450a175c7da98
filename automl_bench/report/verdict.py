"""The verdict: the sentences that sum up a run."""

import math

from automl_bench.analysis.result import Result
from automl_bench.contract import STAGES
from automl_bench.report.text import difference, number
from automl_bench.store.schema import ENSEMBLE, Decision, Estimate, Leaderboard, Row

# A difference is called uncertain if its margin of error exceeds this share of the lead over the baseline.
MAX_MARGIN_SHARE = 0.1


def verdict(result: Result, leaderboard: Leaderboard) -> list[str]:
    """The verdict's sentences. The first names the model to use."""
    if result.record.error:
        return [f"{result.record.name} could not be used: {result.record.error}"]
    if leaderboard.chosen is None and result.scored_rows:
        return [f"{leaderboard.metric} is undefined on this run's targets or predictions."]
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
        score = f"{result.record.metric} {with_interval(holdout)}"
        sentences.append(f"On the rows set aside it scored {score}{rates}.")
    sentences += result.record.test_warnings
    return [*sentences, *_stage_findings(result, leaderboard), *result.record.leaks]


def new_rows(result: Result) -> str:
    """A phrase for the kind of rows on which the scores can be expected."""
    group, order = result.dataset.settings.group, result.dataset.settings.order_by
    later = f"later rows by {order!r}" if order else "new rows"
    if horizon := result.dataset.settings.horizon:
        later += f", up to {horizon} ahead"
    return f"{later if order else 'rows'} with a new {group!r}" if group else later


def _explanations(result: Result, leaderboard: Leaderboard) -> list[str]:
    """Why the first row is first, and why what to expect differs from it."""
    first, sentences = leaderboard.rows[0], []
    assert leaderboard.expected is not None and first.adjusted is not None
    for second in leaderboard.rows[1:2]:
        if second.adjusted is not None and leaderboard.sign * (second.adjusted - first.adjusted) < 0:
            rule = "The ensemble is used unless a single model is clearly better"
            sentences.append(f"{rule}, and {second.model} is not.")
    if undefined := first.fold_scores.count(None):
        folds = f"{undefined} of {len(first.fold_scores)} folds"
        sentences.append(f"Its {leaderboard.metric} is undefined in {folds}.")
    if any(row.nested is not None for row in leaderboard.rows):
        sentences.append("What to expect is the whole search's score on outer folds.")
    elif leaderboard.recent:
        early = "the early periods, whose models had under half of the rows"
        sentences.append(f"What to expect leaves out {early}.")
    elif leaderboard.close_models and number(leaderboard.expected.score) != number(first.adjusted):
        luck = f"the luck of being picked among {leaderboard.close_models} close models"
        sentences.append(f"That is its adjusted score, {number(first.adjusted)}, after allowing for {luck}.")
    return sentences


def _is_tied(row: Row) -> bool:
    """Whether the row's difference from the best could be zero. `row.tied` also holds above such a row."""
    return bool(row.tied and row.difference and row.difference.low <= 0 <= row.difference.high)


def _rates(decision: Decision) -> str:
    rates = decision.precision, decision.recall
    precision, recall = ("undefined" if rate is None else f"{rate:.0%}" for rate in rates)
    return f"precision {precision}, recall {recall}"


def _headline(result: Result, leaderboard: Leaderboard) -> str:
    assert leaderboard.expected is not None
    expect = f"expect {leaderboard.metric} {with_interval(leaderboard.expected)} on {new_rows(result)}"
    baselines = [leaderboard.row(name) for name in result.record.baselines]
    if any(row.tied for row in baselines):
        found = "Nothing beats the baseline, which ignores the features, by more than chance"
        return f"{found}: with {leaderboard.chosen}, {expect}."
    best, *others = leaderboard.rows
    tied = [row for row in others if _is_tied(row) and row.model not in (leaderboard.chosen, ENSEMBLE)]
    if not tied or best.model != leaderboard.chosen:
        return f"Use {leaderboard.chosen}: {expect}."
    fastest = min(tied, key=lambda row: (row.fit_seconds or 0) + (row.predict_seconds or 0))
    assert fastest.difference is not None and best.adjusted is not None
    low, high = fastest.difference.low, fastest.difference.high
    lead = abs(best.adjusted - next((row.adjusted for row in baselines if row.adjusted is not None), 0))
    uncertain = (high - low) / 2 > MAX_MARGIN_SHARE * lead
    doubt = ", and there are too few rows to tell them apart" if uncertain else ""
    span = f"difference {difference(low, best.adjusted)} to {difference(high, best.adjusted)}"
    return f"Use {best.model}: {expect}; the fastest model tied with it is {fastest.model} ({span}){doubt}."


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
