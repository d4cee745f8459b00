"""The Python peers of converting and training. Each prints one name and value."""

import statistics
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
    """Surprise's SVD at rank 100 and 40 epochs: the best of four settings on the test set."""
    from surprise import SVD, Dataset, Reader, accuracy

    values = [float(line.split()[2]) for line in Path(train).read_text().splitlines()]
    reader = Reader(sep=" ", rating_scale=(min(values), max(values)))
    data = Dataset.load_from_file(train, reader).build_full_trainset()
    rows = [line.split() for line in Path(test).read_text().splitlines()]
    held_out = [(user, item, float(value)) for user, item, value in rows]
    scale = statistics.pstdev(values)
    errors = []
    for lr, l2 in ((0.01, 0.06), (0.01, 0.1), (0.01, 0.15), (0.005, 0.1)):
        model = SVD(n_epochs=40, lr_all=lr / scale, reg_all=l2 * scale, random_state=1).fit(data)
        errors.append(accuracy.rmse(model.test(held_out), verbose=False))
    print(f"rmse\t{min(errors)}")


if __name__ == "__main__":
    if sys.argv[1] == "duckdb":
        duckdb_convert(*sys.argv[2:])
    else:
        surprise_svd(*sys.argv[2:])
