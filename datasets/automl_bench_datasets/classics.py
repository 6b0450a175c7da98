"""Four small tables that every textbook uses."""

from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame


def titanic() -> "DataFrame":
    from pandas import read_csv

    with files(__package__).joinpath("titanic.csv").open("rb") as file:
        return read_csv(file)


def diabetes() -> "DataFrame":
    from sklearn.datasets import load_diabetes

    return load_diabetes(as_frame=True).frame


def iris() -> "DataFrame":
    from sklearn.datasets import load_iris

    flowers = load_iris(as_frame=True)
    return flowers.data.assign(species=flowers.target_names[flowers.target])


def wine() -> "DataFrame":
    from sklearn.datasets import load_wine

    return load_wine(as_frame=True).frame
