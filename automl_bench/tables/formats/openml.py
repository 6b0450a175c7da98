"""OpenML's data sets, through scikit-learn and its cache."""

import socket
from dataclasses import replace
from http.client import HTTPException
from urllib.error import HTTPError

from automl_bench.contract import InputError, one_line
from automl_bench.tables.formats.frames import read_frame
from automl_bench.tables.table import Table

PATIENCE = 10  # seconds of silence from the server


def read_openml(number: str) -> Table:
    if not (number.isascii() and number.isdigit()):
        raise InputError("give the data set's number, as in openml:31")
    from sklearn.datasets import fetch_openml

    usual = socket.getdefaulttimeout()
    socket.setdefaulttimeout(PATIENCE)  # fetch_openml has no timeout of its own
    try:
        fetched = fetch_openml(data_id=int(number), as_frame=True, n_retries=0)
    except (HTTPError, HTTPException, ValueError) as error:
        raise InputError(f"OpenML did not deliver it ({one_line(error)})") from None
    except OSError as error:
        raise InputError(
            f"OpenML cannot be reached, and it is not in the cache ({one_line(error)})"
        ) from None
    finally:
        socket.setdefaulttimeout(usual)

    table = read_frame(fetched.frame)
    categories = frozenset(table.frame.select_dtypes("category").columns)
    target = fetched.target_names[0] if len(fetched.target_names) == 1 else None
    return replace(table, name=fetched.details["name"], target=target, categories=categories)
