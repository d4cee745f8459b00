"""Checks a blend's lists against formats/blend.md, from its exported arrays alone.

    blend_oracle.py EXPORT LISTS.csv TOP [BASKET]

LISTS.csv comes from `recommend --why --csv -n TOP`. It prints the terms that the scores used.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

BAND_STARTS = (0, 2, 8, 16, 32, 64, 128, 256)
DECAYS = (0.95, 0.7, 0.2)


class Blend:
    def __init__(self, folder):
        self.about = json.loads((folder / "properties.json").read_text())
        self.arrays = {path.stem: np.load(path) for path in folder.glob("*.npy")}
        self.users, self.items = (
            [row[0] for row in csv.reader((folder / name).read_text().splitlines(), delimiter="\t")]
            for name in ("user_ids.txt", "item_ids.txt")
        )
        self.used = set()

    def history(self, user):
        """Items, amounts and times, newest first."""
        if user not in self.users:
            return np.array([], int), None, None
        start, end = self.arrays["seen_offsets"][self.users.index(user) :][:2].astype(int)
        times = self.arrays["history_times"][start:end] if self.about["timed"] else None
        amounts = self.arrays["history_amounts"][start:end].astype(float)
        return self.arrays["history_items"][start:end], amounts, times

    def strengths(self, amounts):
        about = self.about
        if about["counts"]:
            logs = np.log2(1 + np.clip(amounts / about["unit"], 0, 1e6))
            return np.where(amounts > 0, logs ** about["power"], 0)
        return np.clip((amounts - about["low"]) / (about["high"] - about["low"]), 0, 1)

    def weights(self, items, strengths, times):
        """[entries, profiles]"""
        total = strengths.sum()
        profiles = np.zeros((len(items), 4))
        profiles[:, 0] = total**-0.5
        if self.about["timed"]:
            plain = np.array(DECAYS) ** np.arange(len(items))[:, None]
            moments = np.arange(len(items)) if times is None else times
            for moment in np.unique(moments):
                mean = plain[moments == moment].mean(axis=0)
                profiles[moments == moment, 1:] = np.where(mean < 1e-3, 0, mean)
        age = 0 if times is None else max(self.about["now"] - times[0], 0) / self.about["span"]
        exponent = self.arrays["user_powers"] @ [np.log(total / 16), np.log1p(64 * age)]
        scale = np.exp(np.clip(exponent, -12, 12))
        return (scale * strengths * self.arrays["item_weights"][items])[:, None] * profiles

    def links(self, graph, items):
        """[entries, all items]"""
        dense = np.zeros((len(items), len(self.items)))
        for row, item in zip(dense, items, strict=True):
            span = slice(*self.arrays[f"{graph}_starts"][item : item + 2].astype(int))
            row[self.arrays[f"{graph}_items"][span]] = self.arrays[f"{graph}_weights"][span]
        return dense

    def described(self, user):
        """The scores for a user who has only features, or None."""
        arrays = self.arrays
        if "trait_starts" not in arrays or user not in self.users:
            return None
        span = slice(*arrays["trait_starts"][self.users.index(user) :][:2].astype(int))
        if span.start == span.stop:
            return None
        self.used.add("fans")
        favour = arrays["trait_weights"][span] @ self.links("fan", arrays["trait_features"][span])
        return arrays["item_trends"] * (1 + favour)

    def shares(self, items, amounts, times):
        """[entries, all items], or None for an unknown user."""
        arrays, about = self.arrays, self.about
        strengths = np.ones(len(items)) if amounts is None else self.strengths(amounts)
        if strengths.sum() == 0:
            return None
        w, gains = self.weights(items, strengths, times), arrays["item_gains"].astype(float)
        factors = arrays["item_factors"].astype(float)
        band = np.searchsorted(BAND_STARTS, np.arange(about["rank"]), "right") - 1
        tastes = w[:, [0, 2]] @ arrays["band_weights"].reshape(2, -1)[:, band]
        terms = {"factors": (tastes * factors[items] / gains[items, None]) @ factors.T}
        by_graph = w @ arrays["link_weights"].reshape(-1, 4).T
        for g, graph in enumerate(("near", "next", "alike", "fresh")):
            if f"{graph}_starts" in arrays:
                terms[graph] = gains * by_graph[:, g, None] * self.links(graph, items)
        if about["repeats"]:
            plenty = np.ones(len(items))
            if about["counts"] and amounts is not None:
                plenty = np.minimum(amounts / about["unit"] / np.maximum(strengths, 1e-30), 1000)
            again = w @ arrays["repeat_weights"].reshape(2, -1).T
            own = np.arange(len(self.items)) == items[:, None]
            terms["repeats"] = gains * own * (again[:, 0] + plenty * again[:, 1])[:, None]
        self.used |= {name for name, term in terms.items() if term.any()}
        return sum(terms.values())


def check_reason(blend, row, items, shares, prior, slack):
    margin = prior - max(shares.max(), shares.sum())
    if row["why"]:
        named = shares[items == blend.items.index(row["why"])].max()
        assert named >= max(shares.max(), 0) - slack, row
        assert margin <= slack, row
        blend.used.add("reasons")
    else:
        assert margin >= -slack or shares.max() <= slack, row


def check_list(blend, history, rows, top):
    items, shares, priors = history[0], blend.shares(*history), blend.arrays["item_biases"]
    if shares is None:
        scores = blend.described(rows[0]["user"])
    if shares is None and scores is None:
        scores = blend.arrays["item_trends" if blend.about["timed"] else "item_counts"]
        blend.used.add("strangers")
    elif shares is not None:
        scores = priors + shares.sum(axis=0)
    slack = 1e-4 * np.abs(scores).max()
    allowed = blend.arrays["item_counts"] > 0
    if not blend.about["repeats"]:
        allowed[items] = False
    listed = [blend.items.index(row["item"]) for row in rows]
    assert len(set(listed)) == len(listed) == min(top, allowed.sum()), rows
    assert allowed[listed].all(), rows
    assert np.allclose([float(row["score"]) for row in rows], scores[listed], 0, slack), rows
    assert np.allclose(scores[listed], np.sort(scores[allowed])[::-1][:top], 0, slack), rows
    for row, item in zip(rows, listed, strict=True):
        if shares is None:
            assert not row["why"], row
        else:
            check_reason(blend, row, items, shares[:, item], priors[item], slack)


def main(folder, lists, top, basket=None):
    blend, by_user = Blend(Path(folder)), defaultdict(list)
    for row in csv.DictReader(Path(lists).read_text().splitlines()):
        by_user[row["user"]].append(row)
    assert by_user
    for user, rows in by_user.items():
        history = blend.history(user)
        if basket:
            names = [name for name in Path(basket).read_text().splitlines() if name in blend.items]
            history = np.array([blend.items.index(name) for name in reversed(names)]), None, None
        check_list(blend, history, rows, int(top))
    print(*sorted(blend.used))


if __name__ == "__main__":
    main(*sys.argv[1:])
