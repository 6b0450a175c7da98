from .api.compare import compare as compare
from .api.describe import describe as describe
from .api.importance import rank_features as rank_features
from .api.run import Run as Run, open_run as open_run
from .api.select import select_features as select_features
from .authoring.checks import check_plugin as check_plugin
from .contract import ALL_TASKS as ALL_TASKS, CLASSIFICATION as CLASSIFICATION, REGRESSION as REGRESSION
from .contract.errors import InputError as InputError
from .contract.hooks import hookimpl as hookimpl
from .contract.messages import InputWarning as InputWarning
from .contract.plugins import (
    Context as Context,
    Dataset as Dataset,
    Metric as Metric,
    Model as Model,
    Preprocessor as Preprocessor,
    Steps as Steps,
    Texts as Texts,
)
from .estimators import AutoClassifier as AutoClassifier, AutoRegressor as AutoRegressor
from .registry import get_model as get_model
from .selection.selector import SequentialSelector as SequentialSelector

__version__: str
