"""Times the Python package, and prints names and values.

python_side.py train TEXT MODEL.qrn THREADS   from a data frame that is in memory already
python_side.py latency MODEL.qrn QUERIES      for the same users as `serve latency`
"""

import statistics
import sys
import time

import pandas
import quern


def train(text: str, model: str, threads: str) -> None:
    frame = pandas.read_csv(text, sep=" ", names=["user", "item", "rating"])
    start = time.perf_counter()
    quern.train(frame, rank=64, threads=int(threads)).save(model)
    print(f"seconds\t{time.perf_counter() - start}")


def latency(path: str, queries: str) -> None:
    model = quern.open(path)
    users, seconds = model.user_ids.tolist(), []
    for query in range(int(queries)):
        user = users[query * 2654435761 % len(users)]
        start = time.perf_counter()
        model.recommend(user)
        seconds.append(time.perf_counter() - start)
    print(f"user_median\t{statistics.median(seconds)}")


if __name__ == "__main__":
    (train if sys.argv[1] == "train" else latency)(*sys.argv[2:])
