"""The search itself: ask the schedule, hand folds to the workers, record what comes back."""

import math
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace

from automl_bench.contract import one_line
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.plans import Bar, Plan
from automl_bench.search.fair import FairSchedule
from automl_bench.search.proposals import Proposal, Proposer
from automl_bench.search.recorder import Recorder
from automl_bench.search.session import Progress, Session
from automl_bench.search.sizing import Sizing, fit_limit
from automl_bench.search.timed import TimedSchedule
from automl_bench.search.tuner import Attempt, Tuner
from automl_bench.store.records import Trial, best_first
from automl_bench.workers.pool import Failure, Job, Reply

QUICK_FOLD_SECONDS = 0.03  # folds this quick travel to one worker together
UPDATE_SECONDS = 0.2
# What concluding takes, to be kept free at the end of `--time`.
RESERVE_SECONDS = 0.3
RESERVE_FOR_REPORT = 0.6
MOST_RESERVED = 0.25  # a very short search would rather end a moment late than not happen
RESERVE_PER_CELL = 2e-6
RESERVE_PER_SCORING = 8
REFIT_SHARE = 0.12
LIKELY_MEMBERS = 4
WORTH_RESTARTING = 4  # seconds left for concluding: a fresh worker must load its libraries and folds again


class Search:
    """`only` narrows which models may run."""

    def __init__(self, session: Session, only: Sequence[str] | None = None) -> None:
        result, settings, budget = session.result, session.result.settings, session.result.record.budget
        self._session, self._pool, self._folds = session, session.pool, len(result.folds)
        self._began, self._deadline = time.monotonic(), session.deadline or math.inf
        context, seconds = session.workspace.context, max(self._deadline - self._began, 0.1)
        if not budget.fair:
            context = replace(context, seconds=fit_limit(seconds, self._folds, self._pool.size))
        self._rows = context.rows
        sign = session.scorer.sign
        self.tuners = [
            Tuner(entrant, Proposer(entrant, context, sign), sign, unavailable=entrant.record.unavailable)
            for entrant in session.entrants
        ]
        by_name = {tuner.name: tuner for tuner in self.tuners}
        for trial in result.trials:
            if trial.model in by_name:
                by_name[trial.model].add(trial)
        self._earlier_trials = sum(len(tuner.trials) for tuner in self.tuners)
        self._recorder = Recorder(session, self.tuners)

        cells = sum(map(len, result.folds.valid)) * max(context.classes - 1, 1)
        fixed = min(RESERVE_SECONDS + RESERVE_FOR_REPORT * settings.report, MOST_RESERVED * seconds)
        self._reserve = fixed + RESERVE_PER_CELL * cells
        self._most_for_refits = REFIT_SHARE * seconds if session.deadline else 0
        active = [tuner for tuner in self.tuners if not only or tuner.name in only]
        racing = settings.racing and not result.folds.tiny  # a few rows cannot show that a trial is behind
        self._schedule: FairSchedule | TimedSchedule
        if budget.fair:
            self._schedule = FairSchedule(
                active, budget, self._folds, racing, settings.lookahead, settings.seed
            )
            if self._schedule.starves(self._pool.size):
                session.observer.note(
                    f"Most of the {self._pool.size} workers will wait: raise --lookahead to use them."
                )
        else:
            sizing = Sizing(active, context, seconds, self._folds, self._pool.size)
            self._schedule = TimedSchedule(active, sizing, racing, self._end)

    def run(self) -> None:
        updated = 0.0
        while time.monotonic() < self._end or not self._has_usable_model:
            if isinstance(self._schedule, TimedSchedule):
                self._schedule.deadline = self._end
            while self._pool.hungry and (turn := self._schedule.next()) and self._begin(*turn):
                pass
            if not any(tuner.running for tuner in self.tuners) and not self._schedule.next():
                return
            pause = min(UPDATE_SECONDS, max(self._end - time.monotonic(), 0.02))
            for reply in self._pool.wait(pause if any(tuner.running for tuner in self.tuners) else 0):
                self._advance(reply)
            if time.monotonic() - updated > UPDATE_SECONDS:
                updated = time.monotonic()
                self._session.observer.update(self._progress())
        if self._deadline - time.monotonic() > WORTH_RESTARTING:
            self._pool.cancel()  # trials that are still running would hold up the conclusions

    @property
    def _end(self) -> float:
        """When the search must stop for the conclusions to end by the deadline."""
        record, sign, refits = self._session.result.record, self._session.scorer.sign, self._most_for_refits
        if not record.refits:  # they are then optional, and only the timed search makes them
            leaders = best_first([own for tuner in self.tuners for own in tuner.leaders[:1]], sign)[
                :LIKELY_MEMBERS
            ]
            costs = [
                own.refit_seconds for own in leaders if own.refit_seconds < refits and not record.budget.fair
            ]
            refits = min(refits, sum(costs))
        return self._deadline - self._reserve - refits - RESERVE_PER_SCORING * self._recorder.scoring_seconds

    @property
    def _has_usable_model(self) -> bool:
        """However short the time, it goes on until a model and the baseline are scored, and a trial is new."""
        baselines = [tuner for tuner in self.tuners if tuner.entrant.model.baseline]
        scored = any(tuner.leaders for tuner in self.tuners if tuner not in baselines)
        advanced = sum(len(tuner.trials) for tuner in self.tuners) > self._earlier_trials
        return scored and advanced and not any(tuner.running for tuner in baselines)

    def _begin(self, tuner: Tuner, visible: list[Trial]) -> bool:
        """Start a trial. False if it needed no worker."""
        number, start = tuner.next_number, time.perf_counter()
        try:
            seed, rows, seconds = self._schedule.terms(tuner, number)
            proposal = tuner.proposer.propose(number, visible)
            plan = tuner.entrant.plan(
                proposal.params, seed, rows if rows and rows < self._rows else None, seconds
            )
        except Exception as error:
            if isinstance(error, TimeoutError):  # waiting once is enough
                tuner.proposer.searchable = False
            attempt = Attempt(tuner, number, Proposal(), Plan(tuner.entrant.model), 0)
            attempt.failures[0] = Failure(
                f"its search space failed: {one_line(error)}", "failed", traceback.format_exc()
            )
            self._recorder.record(attempt)
            return False
        fair = isinstance(self._schedule, FairSchedule)
        if twin := tuner.twin(proposal, plan, before=len(visible) if fair else math.inf):
            self._recorder.record_copy(tuner, number, twin, time.perf_counter() - start)
            return False
        attempt = tuner.running[number] = Attempt(tuner, number, proposal, plan, time.perf_counter() - start)
        bars, fold_seconds = self._schedule.bars(tuner, visible), tuner.fold_seconds
        if fold_seconds is None:  # one fold shows whether it works, and what it costs
            self._submit(attempt, range(1), bars)
        elif bars and fold_seconds > QUICK_FOLD_SECONDS:
            self._submit(attempt, range(len(bars)), bars)
        else:
            self._submit_rest(attempt, fold_seconds, bars)
        return True

    def _submit_rest(self, attempt: Attempt, fold_seconds: float, bars: Sequence[Bar] = ()) -> None:
        folds = range(len(attempt.outcomes), self._folds)
        if fold_seconds <= QUICK_FOLD_SECONDS:
            self._submit(attempt, folds, bars, quick=True)
        else:
            for fold in folds:
                self._submit(attempt, range(fold, fold + 1))

    def _submit(self, attempt: Attempt, folds: range, bars: Sequence[Bar] = (), quick: bool = False) -> None:
        attempt.jobs += 1
        arguments = (attempt.plan, folds, bars)
        self._pool.submit(Job((attempt, folds.start), fit_folds, arguments, self._session.fit_timeout, quick))

    def _advance(self, reply: Reply) -> None:
        attempt, first_fold = reply.key
        attempt.jobs -= 1
        attempt.seconds += reply.seconds
        attempt.outcomes |= {outcome.fold: outcome for outcome in reply.values}
        if reply.failure:
            attempt.failures[first_fold] = reply.failure
        if attempt.jobs:
            return
        if reply.failure and reply.failure.status == "unavailable":
            attempt.tuner.unavailable = reply.failure.reason
            del attempt.tuner.running[attempt.number]
            return
        if not attempt.failures and len(attempt.outcomes) < self._folds:
            last = reply.values[-1]
            attempt.stopped_because = self._schedule.review(attempt) if last.fitted else "it fell behind"
            if not attempt.stopped_because:
                self._submit_rest(attempt, last.fit_seconds + last.predict_seconds)
                return
        self._recorder.record(attempt)

    def _progress(self) -> Progress:
        now, record, sign = time.monotonic(), self._session.result.record, self._session.scorer.sign
        leaders = [
            (own.name, own.leaders[0].score if own.leaders else None, len(own.trials)) for own in self.tuners
        ]
        leaders.sort(key=lambda leader: math.inf if leader[1] is None else sign * leader[1])
        fraction = self._schedule.fraction_done()
        by_pace = (
            (now - self._began) * (1 / fraction - 1) if record.budget.fair and fraction > 0.05 else math.inf
        )
        left = max(0, min(by_pace, self._deadline - now))
        return Progress(
            record.name, record.metric or "", leaders, fraction, left if left < math.inf else None
        )
