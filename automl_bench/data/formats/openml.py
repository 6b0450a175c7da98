"""OpenML's data sets, through scikit-learn and its cache."""

import socket
import warnings
from dataclasses import replace
from typing import Any
from urllib.error import HTTPError

import pandas as pd

from automl_bench.contract import InputError, one_line
from automl_bench.data.formats.frames import read_frame
from automl_bench.data.limits import check_size
from automl_bench.data.table import Table

TIMEOUT = 5  # seconds of silence from the server


def read_openml(number: str) -> Table:
    if not (number.isascii() and number.isdigit()):
        raise InputError("give the data set's number, as in openml:31")
    usual = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT)  # fetch_openml takes no timeout
    try:
        with warnings.catch_warnings(record=True, action="ignore") as caught:
            warnings.filterwarnings("always", category=UserWarning)
            # It warns and then sleeps before each retry, and no argument turns all of that off.
            warnings.filterwarnings("error", "A network error")
            fetched, targets = _fetch(int(number))
    except Exception as error:  # the errors of its ARFF parser have no public class
        cause = error.__context__ if isinstance(error, UserWarning) and error.__context__ else error
        answered = isinstance(cause, HTTPError) or not isinstance(cause, OSError)
        problem = "did not deliver it" if answered else "cannot be reached, and it is not in the cache"
        raise InputError(f"OpenML {problem} ({one_line(cause)})") from None
    finally:
        socket.setdefaulttimeout(usual)

    table = read_frame(_dense(fetched) if fetched.frame is None else fetched.frame)
    target = targets[0] if len(targets) == 1 and targets[0] in table.frame else None
    categories = frozenset(table.frame.select_dtypes("category").columns)
    messages = tuple(dict.fromkeys(" ".join(str(warning.message).split()) for warning in caught))
    name = fetched.details["name"]
    return replace(table, name=name, target=target, categories=categories, warnings=messages, from_file=True)


def _fetch(number: int) -> tuple[Any, list[str]]:
    """The data set and the names of its targets."""
    from sklearn.datasets import fetch_openml

    try:
        # Its pandas parser fails on categories that are numerals.
        fetched = fetch_openml(data_id=number, as_frame=True, parser="liac-arff")
        return fetched, fetched.target_names
    except ValueError:
        # scikit-learn refuses sparse sets as frames, and targets with missing values unless no target is named.
        fetched = fetch_openml(data_id=number, as_frame="auto", parser="liac-arff", target_column=None)
        return fetched, fetched.details.get("default_target_attribute", "").split(",")


def _dense(fetched: Any) -> pd.DataFrame:
    """A sparse set comes as a matrix, in which a label is its position among the attribute's values."""
    rows, columns = fetched.data.shape
    check_size(8 * rows * columns)
    frame = pd.DataFrame(fetched.data.toarray(), columns=fetched.feature_names)
    for name, labels in fetched.categories.items():
        frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), labels)
    return frame
