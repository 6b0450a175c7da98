"""Turn the results of `measure.py` into a Markdown page and a plot of error against time."""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean

REFERENCE = "autogluon_best_quality 30 s"


def markdown(frame: pd.DataFrame) -> str:
    frame = frame.reset_index()
    cells = frame.map(
        lambda value: "" if pd.isna(value) else f"{value:.5g}" if isinstance(value, float) else str(value)
    )
    lines = [list(frame.columns), ["---"] * frame.shape[1], *cells.to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def duel(errors: pd.DataFrame, ours: str, other: str) -> dict[str, object]:
    """On the splits that both finished: seeds are averaged within a table, then tables geometrically."""
    ratios = (errors[ours] / errors[other]).dropna().groupby("table").agg(gmean)
    wins = f"{(ratios < 1).sum()} of {len(ratios)}"
    return {
        "automl-bench": ours,
        "against": other,
        "error ratio": round(gmean(ratios), 3),
        "tables won": wins,
    }


def plot(results: pd.DataFrame, errors: pd.DataFrame, path: Path) -> None:
    first_seed = errors.xs(results.seed.min(), level="seed")
    common = first_seed.dropna(axis=1, thresh=len(first_seed) // 2).dropna()  # not entries with few tables
    results = results[results.entry.isin(common.columns)]
    axes = Figure(figsize=(6.5, 4), layout="constrained").subplots()
    for system, mine in results.drop_duplicates("entry").sort_values("seconds").groupby("system"):
        relative = [gmean(common[entry] / common[REFERENCE]) for entry in mine.entry]
        axes.plot(mine.seconds, relative, "o-", label="automl-bench" if system == "ours" else system)
    budgets = sorted(results.seconds.unique())
    axes.set(xscale="log", xlabel="time budget (s)", ylabel="test error, relative to best_quality at 30 s")
    axes.set_xticks(budgets, [f"{budget:g}" for budget in budgets])
    axes.minorticks_off()
    axes.set_title(f"Geometric mean over the {len(common)} tables that all of these finished", fontsize=10)
    axes.legend(frameon=False)
    axes.figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=Path("reports/accuracy.csv"))
    path = parser.parse_args().results
    results = pd.read_csv(path).sort_values(["system", "seconds"])
    results["entry"] = [
        f"{system} {seconds:g} s" for system, seconds in zip(results.system, results.seconds, strict=True)
    ]
    errors = results.pivot_table("error", ["table", "seed"], "entry", sort=False)
    ours = results[results.system == "ours"]
    peers = [entry for entry in errors if entry not in set(ours.entry)]
    pairs = [(mine, peer) for mine in ours.entry.unique() for peer in peers]
    pairs += list(zip(ours.entry.unique()[1:], ours.entry.unique(), strict=False))
    sections = {
        "Error ratios": pd.DataFrame([duel(errors, *pair) for pair in pairs]).set_index("automl-bench"),
        "Test error (1 - AUC, log loss or RMSE)": errors.sort_index(),
        "Seconds to fit": results.groupby("entry", sort=False).fit_seconds.agg(["median", "max"]).round(1),
        "Seconds to predict 100,000 rows": results.pivot_table(
            "predict_100k_seconds", "table", "entry"
        ).round(1),
        "Crashes": results.dropna(subset="crash").set_index("entry")[["table", "seed", "crash"]],
    }
    plot(results, errors, path.with_suffix(".png"))
    head = "# Accuracy against FLAML and AutoGluon\n\nThe method is in [the docs](../docs/benchmarks.md#accuracy).\n\n"
    body = "\n\n".join(f"## {title}\n\n{markdown(frame)}" for title, frame in sections.items())
    path.with_suffix(".md").write_text(
        f"{head}![Error against time]({path.stem}.png)\n\n{body}\n", encoding="utf-8"
    )


if __name__ == "__main__":
    main()
