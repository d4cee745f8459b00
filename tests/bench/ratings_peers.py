"""The Python peers of converting and training. Each prints one name and value."""

import sys
import time
from pathlib import Path


def duckdb_convert(source: str, target: str, threads: str) -> None:
    """Text to Parquet with integer ids and Snappy. Starting Python and DuckDB is not counted."""
    import duckdb

    connection = duckdb.connect(config={"threads": threads})
    start = time.perf_counter()
    columns = {"user": "INTEGER", "item": "INTEGER", "rating": "FLOAT"}
    table = connection.read_csv(source, sep=" ", header=False, columns=columns)
    table.write_parquet(target, compression="snappy")
    print(f"seconds\t{time.perf_counter() - start}")


def surprise_svd(train: str, test: str) -> None:
    """Surprise's SVD with its defaults, on ratings from 0 to 10."""
    from surprise import SVD, Dataset, Reader, accuracy

    reader = Reader(sep=" ", rating_scale=(0, 10))
    model = SVD(random_state=1).fit(Dataset.load_from_file(train, reader).build_full_trainset())
    rows = [line.split() for line in Path(test).read_text().splitlines()]
    predictions = model.test([(user, item, float(value)) for user, item, value in rows])
    print(f"rmse\t{accuracy.rmse(predictions, verbose=False)}")


if __name__ == "__main__":
    if sys.argv[1] == "duckdb":
        duckdb_convert(*sys.argv[2:])
    else:
        surprise_svd(*sys.argv[2:])
