"""Checks top-10 lists and ranking metrics against NumPy, from exported factors and plain text.

    oracle.py EXPORT TRAIN.tsv TEST.tsv LISTS.tsv METRICS.tsv

The model must be implicit. Scores here are doubles, so near ties may fall the other way.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

TOP = 10


def rows(path):
    return [line.split("\t") for line in Path(path).read_text().splitlines()]


def by_user(path):
    items = defaultdict(list)
    for user, item, *_ in rows(path):
        items[user].append(item)
    return items


class Model:
    def __init__(self, folder):
        self.users, self.items = (
            {row[0]: index for index, row in enumerate(rows(folder / f"{side}_ids.txt"))}
            for side in ("user", "item")
        )
        self.p, self.q, self.biases, self.counts = (
            np.load(folder / f"{name}.npy").astype(np.float64)
            for name in ("user_factors", "item_factors", "item_biases", "item_counts")
        )

    def scores(self, user):
        if user not in self.users or np.linalg.norm(self.p[self.users[user]]) <= 2**-60:
            return self.counts
        return self.q @ self.p[self.users[user]] + self.biases

    def mask(self, items):
        mask = np.zeros(len(self.items), dtype=bool)
        mask[[self.items[item] for item in items if item in self.items]] = True
        return mask


def check_lists(model, train, lists):
    assert lists
    for user, listed in lists.items():
        scores = np.where(model.mask(train[user]), -np.inf, model.scores(user))
        best = -np.sort(np.partition(-scores, TOP)[:TOP])
        got = scores[[model.items[item] for item in listed]]
        assert len(set(listed)) == TOP, user
        assert np.allclose(got, best, rtol=1e-5, atol=1e-6), user


def figures(scores, seen, relevant, wanted):
    """For one user, with `wanted` relevant items of which the mask has those that are known."""
    negatives = scores[~seen & ~relevant]
    ahead = np.sort((negatives >= scores[relevant, None]).sum(axis=1))
    places = ahead + np.arange(1, len(ahead) + 1)
    hits, ideal = places[places <= TOP], np.arange(1, min(wanted, TOP) + 1)
    return {
        "precision": len(hits) / TOP,
        "recall": len(hits) / wanted,
        "ndcg": (1 / np.log2(hits + 1)).sum() / (1 / np.log2(ideal + 1)).sum(),
        "map": (np.arange(1, len(hits) + 1) / hits).sum() / len(ideal),
        "hit_rate": float(len(hits) > 0),
        "auc": (1 - ahead / len(negatives)).sum() / wanted,
        "mpr": (((places - 1) / ((~seen).sum() - 1)).sum() + wanted - len(places)) / wanted,
    }


def check_metrics(model, train, test, printed):
    found = defaultdict(list)
    for user, held in test.items():
        seen, relevant = model.mask(train[user]), model.mask(held)
        for prefix, scores in (("", model.scores(user)), ("baseline_", model.counts)):
            for name, value in figures(scores, seen, relevant, len(held)).items():
                found[prefix + name].append(value)
    for name, values in found.items():
        print(name, printed[name], np.mean(values))
        assert abs(np.mean(values) - float(printed[name])) < 1e-6 + 0.5 / len(values), name


def main(folder, train, test, lists, metrics):
    model, seen = Model(Path(folder)), by_user(train)
    check_lists(model, seen, by_user(lists))
    check_metrics(model, seen, by_user(test), dict(rows(metrics)))


if __name__ == "__main__":
    main(*sys.argv[1:])
