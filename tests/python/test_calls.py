"""How calls fail, warn, report and stop."""

import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
import quern

ENDLESS = {"epochs": 10**8, "rank": 4, "search": False}


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"rnak": 4}, TypeError, "did you mean rank"),
        ({"rank": 4.5}, TypeError, "rank must be an integer"),
        ({"rank": -1}, quern.OptionError, "rank must be from 0 to 1024"),
        ({"l2": -1}, quern.OptionError, "l2 must be at least 0"),
        ({"l2": (1, 2, 3)}, quern.OptionError, "one for users and one for items"),
        ({"loss": "cubic"}, quern.OptionError, "'squared-hinge'"),
        ({"solver": "als", "final_lr": 0.1}, quern.OptionError, "final_lr.*solver='sgd'"),
        ({"purpose": "lists", "epochs": 3}, quern.OptionError, "epochs"),
        ({"columns": ("user", "film")}, quern.OptionError, "no 'film'"),
        ({"since": "2999-01-01"}, quern.InputError, "left out every row"),
        ({"since": "soon"}, quern.OptionError, "since"),
        ({"separator": ";"}, quern.OptionError, "separator"),
        ({"lr": 1e6, "search": False}, quern.DivergedError, "lr"),
        ({"checkpoint": "no/such.qrn", "checkpoint_seconds": 0}, FileNotFoundError, "such.qrn"),
    ],
)
def test_errors_spell_options_as_python_does(options, error, words, rows):
    with pytest.raises(error, match=words) as caught:
        quern.train(rows, **options)
    assert "`" not in str(caught.value) and "--" not in str(caught.value)


def test_advice_counts_columns_from_0(rows):
    with pytest.raises(quern.InputError, match=r"\(user, item, value, time\) from 0 'a', 1 'b', 2"):
        quern.train(dict(zip("abcd", rows.values(), strict=True)))


def test_bad_files(model):
    with pytest.raises(FileNotFoundError):
        quern.open("absent.qrn")
    with pytest.raises(FileNotFoundError):
        quern.train("")
    model.save("model.qrn")
    with pytest.raises(quern.FileError, match="holds a model"):
        quern.train("model.qrn")
    whole = Path("model.qrn").read_bytes()
    Path("bad.qrn").write_bytes(whole[:300] + bytes([whole[300] ^ 1]) + whole[301:])
    with pytest.raises(quern.FileError, match="damaged"):
        quern.open("bad.qrn", verify=True)


ODD = [
    None,
    "",
    b"\0",
    "\ud800",
    -1,
    2**70,
    1.5,
    float("nan"),
    True,
    object(),
    [],
    {},
    [[1], [2, 3]],
]
ODD += [np.zeros((2, 2)), np.array(3), np.array([1j]), {"user": []}, {"user": [1], "item": [1, 2]}]


def test_odd_arguments_raise_or_work(model, rows):
    few = {name: column[:40] for name, column in rows.items()}
    calls = [quern.train, quern.split, quern.open, quern.Model, quern.Network, model.evaluate]
    calls += [model.recommend, model.recommend_basket, model.similar, model.fold_in, model.groups]
    calls += [lambda x: model.predict(x, x), lambda x: model.predict([1], [2], times=x)]
    calls += [lambda x: model.recommend_basket([1000], values=x)]
    calls += [lambda x: quern.train({"user": x, "item": x}), lambda x: quern.split(few, at=x)]
    for name in ("top", "exclude", "candidates", "block", "min_ratings", "groups", "threads"):
        calls += [lambda x, name=name: model.recommend([1], **{name: x})]
    for name in ("columns", "weights", "valid", "item_features", "seed", "l2", "user", "progress"):
        calls += [lambda x, name=name: quern.train(few, epochs=1, search=False, **{name: x})]
    refused = 0
    for call in calls:
        for odd in ODD:
            try:
                call(odd)
            except (quern.Error, TypeError, ValueError, OSError, Warning):
                refused += 1
    assert refused > len(calls) * len(ODD) / 2


def test_the_librarys_warnings_are_warnings(rows, quick):
    strays = rows | {"rating": np.append(999, rows["rating"][1:])}
    with pytest.warns(quern.DataWarning, match="keep_strays"):
        quern.train(strays, **quick)
    with pytest.raises(quern.DataWarning):
        quern.train(strays, **quick)


def test_ctrl_c_stops_training_and_other_threads_run(rows):
    training = threading.Event()

    def interrupt():
        training.wait()
        os.kill(os.getpid(), signal.SIGINT)

    thread = threading.Thread(target=interrupt, daemon=True)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        quern.train(rows, progress=lambda phase, *_: "train" in phase and training.set(), **ENDLESS)
    thread.join()


def test_an_exception_in_a_callback_ends_the_call(rows):
    class Broken:
        readinto = None

        def read(self, size):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        quern.train(rows, progress=lambda *_: 1 / 0, **ENDLESS)
    with pytest.raises(ZeroDivisionError):
        quern.train(Broken())


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_exception_in_a_stream_of_batches_keeps_its_class(error, rows):
    arrow = pytest.importorskip("pyarrow")
    table = arrow.table(rows)

    def batches():
        yield from table.to_batches() * 20
        raise error

    with pytest.raises(error):
        quern.train(arrow.RecordBatchReader.from_batches(table.schema, batches()))


def test_progress_is_drawn_only_when_wanted(rows, quick, capsys):
    quern.train(rows, **quick)
    assert capsys.readouterr() == ("", "")
    quern.train(rows, progress=True, **quick)
    drawn = capsys.readouterr().err
    assert drawn.startswith("\rquern: ") and drawn.endswith(" \r")


def test_the_docstring_has_the_librarys_options():
    assert "final_lr : float" in (quern.train.__doc__ or "")
