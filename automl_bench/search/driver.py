"""One data set, from its snapshot to its conclusions."""

from dataclasses import replace

from automl_bench.contract import InputError
from automl_bench.search import conclusion
from automl_bench.search.enrolment import enrol
from automl_bench.search.loop import Search
from automl_bench.search.nested import audit
from automl_bench.search.session import Session

# Seconds past the deadline. If that is not enough, `importance RUN` measures them itself.
IMPORTANCE_GRACE = 0.15


def search_dataset(session: Session) -> None:
    """Spend what is left of the budget, then conclude. Safe to call again after any stop."""
    result, budget = session.result, session.result.record.budget
    fresh, only = enrol(session), None
    if budget.time:
        left = max(0, budget.time - session.spent)
        if not left and fresh:  # they get the time that the others had
            left, only = budget.time, fresh
        if not left and result.record.finished:
            return
        session.deadline = session.resumed + left
    result.reopen()
    session.pool.share(session.workspace)
    search = Search(session, only)
    try:
        search.run()
    finally:
        result.forget_trials()
    excuses = {tuner.name: tuner.excuse for tuner in search.tuners}
    result.update(
        models=tuple(replace(own, unavailable=excuses.get(own.name)) for own in result.record.models)
    )

    conclusion.add_ensemble(session)
    if result.standings().chosen:
        try:
            _conclude(session)
        except InputError as error:  # the leaderboard stands even if its winner fails now
            session.warn(str(error))
    result.store.put(result.record.id, "standings", result.standings())
    result.update(finished=True, seconds=max(session.elapsed, budget.time or 0))


def _conclude(session: Session) -> None:
    result = session.result
    conclusion.fit_final(session)
    if result.record.parent is not None:
        return
    conclusion.score_holdout(session)
    deadline = session.deadline and session.deadline + IMPORTANCE_GRACE
    if result.settings.report and (importances := conclusion.measure_importances(session, deadline)):
        result.store.put(result.record.id, "importances", importances)
    if result.settings.nested:
        audit(session, search_dataset)
