"""Under mae, mape and rmsle, does a short search beat one untuned LightGBM that is trained for the metric?

python benchmarks/skewed_metrics.py FILE:TARGET...
"""

import argparse
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import train_test_split

from automl_bench import compare

METRICS = {
    "mae": (metrics.mean_absolute_error, LGBMRegressor(objective="l1", verbosity=-1)),
    "mape": (metrics.mean_absolute_percentage_error, LGBMRegressor(objective="mape", verbosity=-1)),
    "rmsle": (
        metrics.root_mean_squared_log_error,
        TransformedTargetRegressor(LGBMRegressor(verbosity=-1), func=np.log1p, inverse_func=np.expm1),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--time", type=float, default=10)
    args = parser.parse_args()
    for file, _, target in (table.rpartition(":") for table in args.tables):
        table = pd.read_csv(file)
        table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
        train, test = train_test_split(table, test_size=1 / 3, random_state=0)
        for name, (score, booster) in METRICS.items():
            plain = booster.fit(train.drop(columns=target), train[target]).predict(test.drop(columns=target))
            with TemporaryDirectory() as folder:
                ours = compare(train, target, metric=name, time=args.time, out=folder, report=False).predict(
                    test
                )
            errors = score(test[target], ours), score(test[target], plain)
            print(
                f"{file} {name}: {errors[0]:.4g} against {errors[1]:.4g}, ratio {errors[0] / errors[1]:.2f}"
            )


if __name__ == "__main__":
    main()
