"""Reading tables."""

from pathlib import Path

import polars as pl

DEMOS = ("iris", "wine", "breast_cancer", "digits")


def read_table(source: str) -> pl.DataFrame:
    """Return the cells of a CSV file, or of ``demo:NAME``, as text."""
    if not source.startswith("demo:"):
        if not Path(source).is_file():
            raise ValueError(f"There is no file {source}. Check the path.")
        return pl.read_csv(source, infer_schema=False, glob=False)
    name = source.removeprefix("demo:")
    if name not in DEMOS:
        raise ValueError(f"There is no demo named {name!r}. Choose from {', '.join(DEMOS)}.")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    table = pl.DataFrame(bunch.data, schema=list(map(str, bunch.feature_names)))
    return table.with_columns(label=bunch.target).cast(pl.String)
