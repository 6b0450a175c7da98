"""OpenML's data sets, through scikit-learn and its cache."""

import socket
import warnings
from dataclasses import replace
from http.client import HTTPException
from urllib.error import HTTPError

from automl_bench.contract import InputError, one_line
from automl_bench.tables.formats.frames import read_frame
from automl_bench.tables.table import Table

PATIENCE = 5  # seconds of silence from the server


def read_openml(number: str) -> Table:
    if not (number.isascii() and number.isdigit()):
        raise InputError("give the data set's number, as in openml:31")
    from sklearn.datasets import fetch_openml

    usual = socket.getdefaulttimeout()
    socket.setdefaulttimeout(PATIENCE)  # fetch_openml has no timeout of its own
    try:
        with warnings.catch_warnings():
            # It warns and then sleeps before each retry, and no argument turns all of that off.
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", "A network error")
            # Its pandas parser fails on categories that are numerals.
            fetched = fetch_openml(data_id=int(number), as_frame=True, parser="liac-arff")
    except (UserWarning, OSError, HTTPException, ValueError) as error:
        cause = error.__context__ if isinstance(error, UserWarning) and error.__context__ else error
        answered = isinstance(cause, HTTPError) or not isinstance(cause, OSError)
        problem = "did not deliver it" if answered else "cannot be reached, and it is not in the cache"
        raise InputError(f"OpenML {problem} ({one_line(cause)})") from None
    finally:
        socket.setdefaulttimeout(usual)

    table = read_frame(fetched.frame)
    categories = frozenset(table.frame.select_dtypes("category").columns)
    target = fetched.target_names[0] if len(fetched.target_names) == 1 else None
    return replace(table, name=fetched.details["name"], target=target, categories=categories, from_file=True)
