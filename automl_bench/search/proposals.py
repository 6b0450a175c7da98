"""A model's next parameters: its defaults, then its starting configurations, then Optuna's TPE.

A proposal depends only on the seed, its number and the trials that it is shown. So neither the number of
workers nor an interruption changes it.
"""

import contextlib
import math
import warnings
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from automl_bench.contract import Context, Params
from automl_bench.evaluation.scoring import mean_score
from automl_bench.search.entrants import Entrant
from automl_bench.search.spaces import Prefixed, ask, draw
from automl_bench.search.studies import distribution_from_json, frozen, quiet_optuna
from automl_bench.store.records import Trial, best_first

if TYPE_CHECKING:
    import optuna

RANDOM_TRIALS = 8
# TPE's cost grows with its history, so every so often that is cut back to the best and the latest trials.
HISTORY = 64


@dataclass(frozen=True)
class Proposal:
    params: Params = field(default_factory=dict)
    draws: Params = field(default_factory=dict)
    distributions: dict[str, str] = field(default_factory=dict)


class Proposer:
    def __init__(self, entrant: Entrant, context: Context, sign: int) -> None:
        self._entrant, self._context, self._sign = entrant, context, sign
        self._study: optuna.Study | None = None
        self._era = 0
        self._told = 0  # how many of the visible trials the study has had, or has passed over
        self._leader: Trial | None = None

    @cached_property
    def searchable(self) -> bool:
        choices = self._entrant.choices.values()
        spaces = [own.space for options in choices for own in options.values() if own]
        return any([self._entrant.model.space, *spaces]) or any(len(options) > 1 for options in choices)

    @cached_property
    def starts(self) -> list[Params]:
        """The defaults, each other choice of preprocessing at the defaults, then the model's own starts."""
        model = self._entrant.model
        searched = {
            f"preprocess.{stage}": list(own) for stage, own in self._entrant.choices.items() if len(own) > 1
        }
        default = {key: names[0] for key, names in searched.items()}
        others = [{**default, key: name} for key, names in searched.items() for name in names[1:]]
        starts = [default, *others]
        with contextlib.suppress(Exception):  # they are only hints; `automl-bench check` reports a faulty one
            own = ask(model.starts, self._context) if callable(model.starts) else model.starts
            starts += [{**default, **start} for start in own]
        return starts

    def propose(self, number: int, visible: Sequence[Trial]) -> Proposal:
        if number == 0 or (number < len(self.starts) and not self.searchable):
            return Proposal(self.starts[number])
        import optuna

        if number < len(self.starts):
            start = self.starts[number]
            fixed = optuna.trial.FixedTrial(start)
            # TPE learns from a start only if it is a point of the space.
            with (
                contextlib.suppress(ValueError, TypeError, UserWarning),
                warnings.catch_warnings(action="error"),
            ):
                if self._sample(fixed) == start:
                    return _proposal(start, fixed)
            return Proposal(start)
        study = self._informed_study(visible)
        seed = zlib.crc32(f"{self._context.seed} {self._entrant.model.name} {number}".encode())
        with quiet_optuna():
            study.sampler = optuna.samplers.TPESampler(
                n_startup_trials=RANDOM_TRIALS, seed=seed, constant_liar=False
            )
            asked = study.ask()
            try:
                return _proposal(self._sample(asked), asked)
            finally:  # the result is added later, in its turn
                study.tell(asked, state=optuna.trial.TrialState.FAIL)

    def _sample(self, trial: Any) -> Params:
        params = {}
        for stage, options in self._entrant.choices.items():
            if len(options) > 1:
                params[f"preprocess.{stage}"] = trial.suggest_categorical(
                    f"preprocess.{stage}", list(options)
                )
            if own := options[self._entrant.chosen(stage, params)]:
                drawn = draw(own.space, Prefixed(trial, f"{own.name}."), self._context)
                params |= {f"{own.name}.{key}": value for key, value in drawn.items()}
        params |= draw(self._entrant.model.space, trial, self._context)
        return {key: value for key, value in params.items() if key not in self._entrant.model.params}

    def _informed_study(self, visible: Sequence[Trial]) -> "optuna.Study":
        import optuna

        era = len(visible) // HISTORY * HISTORY
        if self._study is None or era != self._era:
            with quiet_optuna():
                self._study = optuna.create_study(sampler=optuna.samplers.RandomSampler())
            self._era, self._told, self._leader = era, era, None
            past = list(visible[:era])
            best = best_first(past, self._sign)[: HISTORY // 4]
            kept = {trial.number for trial in best + past[-HISTORY // 2 :]}
            self._tell(trial for trial in past if trial.number in kept)
        self._tell(visible[self._told :])
        self._told = len(visible)
        return self._study

    def _tell(self, trials: Iterable[Trial]) -> None:
        from optuna.trial import TrialState

        assert self._study is not None
        for trial in trials:
            loss = self._loss(trial)
            if trial.draws:
                self._study.add_trial(frozen(trial, loss, TrialState.COMPLETE))

    def _loss(self, trial: Trial) -> float:
        """A stopped trial counts as behind the leader by as much as it was on the folds that it ran."""
        if trial.status == "ok":
            self._leader = min(self._leader or trial, trial, key=lambda own: self._sign * (own.score or 0))
            return self._sign * (trial.score or 0)
        if trial.failed or self._leader is None:
            return math.inf
        behind = mean_score(trial.race_losses) - mean_score(
            self._leader.race_losses[: len(trial.race_losses)]
        )
        return self._sign * (self._leader.score or 0) + (abs(behind) if behind == behind else math.inf)


def _proposal(params: Params, asked: Any) -> Proposal:
    from optuna.distributions import distribution_to_json

    distributions, draws = {}, {}
    drawn = asked.params
    for name, own in asked.distributions.items():
        with contextlib.suppress(TypeError):  # choices that JSON cannot hold are left to random sampling
            text = distribution_to_json(own)
            if distribution_from_json(text) == own:
                distributions[name], draws[name] = text, own.to_internal_repr(drawn[name])
    return Proposal(params, draws, distributions)
