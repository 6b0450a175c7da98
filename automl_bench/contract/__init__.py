"""What a plugin sees of the harness. Imports nothing heavy."""

from automl_bench.contract.errors import InputError, JobError, UnavailableError, one_line, unknown
from automl_bench.contract.hooks import hookimpl
from automl_bench.contract.plugins import (
    ALL_TASKS,
    CLASSIFICATION,
    COLUMN_STAGES,
    ENSEMBLE,
    REGRESSION,
    STAGES,
    Context,
    Dataset,
    FeatureKind,
    Loss,
    Metric,
    Model,
    Params,
    Preprocessor,
    Space,
    Steps,
    Task,
    Texts,
)
