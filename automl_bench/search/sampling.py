"""A model's next parameters: its defaults, then its starting configurations, then Optuna's TPE.

A suggestion depends only on the seed, its number and the history that it is shown. So neither the number of
workers nor an interruption changes it.
"""

import contextlib
import math
import warnings
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from automl_bench.contract import Context, Params, Preprocessor
from automl_bench.evaluation.candidates import Candidate, chosen_preprocessor
from automl_bench.evaluation.scoring import mean_score
from automl_bench.search.optuna_trials import distribution_from_json, frozen_trial, quiet_optuna
from automl_bench.search.spaces import PrefixedTrial, call_plugin, suggest_params
from automl_bench.store.schema import Trial

if TYPE_CHECKING:
    import optuna

RANDOM_TRIALS = 8
# TPE's cost grows with its history, so after every so many trials it keeps only the best and the latest.
HISTORY = 64


@dataclass(frozen=True)
class Suggestion:
    params: Params = field(default_factory=dict)
    internal_params: Params = field(default_factory=dict)  # these two let Optuna learn from the trial
    distributions: dict[str, str] = field(default_factory=dict)


class Sampler:
    def __init__(self, candidate: Candidate, context: Context, sign: int) -> None:
        self.candidate, self.sign, self._context = candidate, sign, context
        tried = (option for option in candidate.preprocessors if option.name in candidate.optional)
        unsuited = {option.name for option in tried if not _suits(option, context)}
        choices = {
            f"preprocess.{stage}": [name for name in options if name not in unsuited]
            for stage, options in candidate.choices.items()
        }
        self._searched_stages = {key: names for key, names in choices.items() if len(names) > 1}
        spaces = [option.space for option in candidate.preprocessors if option.name not in unsuited]
        self.searchable = any([candidate.model.space, *spaces, self._searched_stages])
        # Under `--time`, one model tests the optional preprocessors, and the others that try any follow it.
        self.role: Literal["scout", "follower"] | None = None
        self._study: optuna.Study | None = None
        # Positions in the history: of its last cut, and up to which Optuna has been told.
        self._cut_at = self._told = 0
        self._best: Trial | None = None

    @cached_property
    def preprocessing_starts(self) -> list[Params]:
        """Each choice of preprocessing other than the default. The later stages matter more, so they come first."""
        return [{key: name} for key, names in reversed(self._searched_stages.items()) for name in names[1:]]

    @cached_property
    def starts(self) -> list[Params]:
        """The defaults, the other choices of preprocessing, and the model's own starts."""
        given, of_model = self.candidate.model.starts, list[Params]()
        with contextlib.suppress(Exception):  # they are only hints; `automl-bench check` reports a faulty one
            given = call_plugin(given, self._context) if callable(given) else given
            of_model = list(map(dict, given))
        if self.role == "follower":
            return [{}, *of_model, *self.preprocessing_starts]
        # A scout's first trials are short, so it then tries its defaults again.
        return [{}, *self.preprocessing_starts, *[{}] * (self.role == "scout"), *of_model]

    @property
    def suited(self) -> list[str]:
        """The preprocessors that the model `tries` on this table."""
        searched = (name for names in self._searched_stages.values() for name in names)
        return [name for name in searched if name in self.candidate.optional]

    def suggest(self, number: int, history: Sequence[Trial], example: Trial | None = None) -> Suggestion:
        """Until it has a trial of its own to go by, a start takes its preprocessing from the `example`."""
        if number == 0 or (number < len(self.starts) and not self.searchable):
            return Suggestion(self._start(number, history, example))
        import optuna
        from optuna.samplers import TPESampler

        if number < len(self.starts):  # TPE can learn from a start only if it is a point of the space
            fixed = optuna.trial.FixedTrial(start := self._start(number, history, example))
            outside_the_space = contextlib.suppress(ValueError, TypeError, UserWarning)
            with outside_the_space, warnings.catch_warnings(action="error"):
                if self._sample(fixed) == start:
                    return _suggestion(start, fixed)
            return Suggestion(start)
        seed = zlib.crc32(f"{self._context.seed} {self.candidate.name} {number}".encode())
        with quiet_optuna():
            study = self._study_of(history)
            study.sampler = TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed, constant_liar=False)
            trial = study.ask()
            try:
                return _suggestion(self._sample(trial), trial)
            finally:  # its result is added later, when it is part of a history
                study.tell(trial, state=optuna.trial.TrialState.FAIL)

    def _start(self, number: int, history: Sequence[Trial], example: Trial | None) -> Params:
        """In the stages that it does not set, a start keeps the preprocessing of the best trial so far."""
        complete = (trial for trial in history if trial.complete)
        best = min(complete, key=lambda trial: trial.rank_key(self.sign), default=example)
        kept = best.params if best else {}
        stages = {
            key: kept[key] if kept.get(key) in names else names[0]
            for key, names in self._searched_stages.items()
        }
        return stages | self.starts[number]

    def _sample(self, trial: Any) -> Params:
        params, model = {}, self.candidate.model
        for stage in self.candidate.choices:
            if (key := f"preprocess.{stage}") in self._searched_stages:
                params[key] = trial.suggest_categorical(key, self._searched_stages[key])
            if preprocessor := chosen_preprocessor(self.candidate.choices, stage, params):
                prefix = f"{preprocessor.name}."
                drawn = suggest_params(preprocessor.space, PrefixedTrial(trial, prefix), self._context)
                params |= {prefix + name: value for name, value in drawn.items()}
        params |= suggest_params(model.space, trial, self._context)
        return {key: value for key, value in params.items() if key not in model.params}

    def _study_of(self, history: Sequence[Trial]) -> "optuna.Study":
        import optuna

        cut_at = len(history) // HISTORY * HISTORY
        if self._study is None or cut_at != self._cut_at:
            self._study = optuna.create_study(sampler=optuna.samplers.RandomSampler())
            self._cut_at, self._told, self._best, past = cut_at, cut_at, None, history[:cut_at]
            ranked = [trial for trial in past if trial.complete]
            ranked.sort(key=lambda trial: trial.rank_key(self.sign))
            kept = {trial.number for trial in (*ranked[: HISTORY // 4], *past[-HISTORY // 2 :])}
            self._tell(self._study, (trial for trial in past if trial.number in kept))
        self._tell(self._study, history[self._told :])
        self._told = len(history)
        return self._study

    def _tell(self, study: "optuna.Study", trials: Iterable[Trial]) -> None:
        for trial in trials:
            loss = self._loss(trial)
            if trial.internal_params:
                study.add_trial(frozen_trial(trial, loss, "COMPLETE"))

    def _loss(self, trial: Trial) -> float:
        """A pruned trial counts as behind the best so far by as much as it was on the folds that it ran."""
        if trial.status == "ok":
            self._best = min(self._best or trial, trial, key=lambda trial: trial.rank_key(self.sign))
            return self.sign * (trial.score or 0)
        if trial.failed or self._best is None:
            return math.inf
        same_folds = self._best.pruning_losses[: len(trial.pruning_losses)]
        behind = mean_score(trial.pruning_losses) - mean_score(same_folds)
        return math.inf if math.isnan(behind) else self.sign * (self._best.score or 0) + abs(behind)


def _suits(preprocessor: Preprocessor, context: Context) -> bool:
    if preprocessor.stage == "weight" and not context.ordered:
        return False
    with contextlib.suppress(Exception):  # a faulty hint is no reason to lose the model
        return not preprocessor.suits or bool(call_plugin(preprocessor.suits, context))
    return False


def _suggestion(params: Params, trial: Any) -> Suggestion:
    from optuna.distributions import distribution_to_json

    distributions, internal_params, drawn = {}, {}, trial.params
    for name, distribution in trial.distributions.items():
        with contextlib.suppress(TypeError):  # choices that JSON cannot hold are left to random sampling
            text = distribution_to_json(distribution)
            if distribution_from_json(text) == distribution:
                distributions[name], internal_params[name] = text, distribution.to_internal_repr(drawn[name])
    return Suggestion(params, internal_params, distributions)
