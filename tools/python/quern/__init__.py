"""Train recommenders on data frames, and differentiate small convolutional networks.

    model = quern.train(frame, "lists")
    pandas.DataFrame(model.recommend(["alice", "bob"]))

The work is done by quern's C library, and the files are those of the `quern` command.
"""

from . import _native
from ._errors import (
    DataWarning,
    DivergedError,
    Error,
    FileError,
    InputError,
    OptionError,
    UnknownIdError,
)
from ._lists import Groups
from ._model import Model, open
from ._network import Linearization, Network
from ._split import split
from ._train import cross_validate, train, tune
from ._types import Table

__version__: str = _native.version
__all__ = [
    "DataWarning",
    "DivergedError",
    "Error",
    "FileError",
    "Groups",
    "InputError",
    "Linearization",
    "Model",
    "Network",
    "OptionError",
    "Table",
    "UnknownIdError",
    "cross_validate",
    "open",
    "split",
    "train",
    "tune",
]

# Tracebacks and pickles then use the public names, which stay the same from release to release.
for _public in map(globals().get, __all__):
    if getattr(_public, "__module__", "").startswith("quern."):
        _public.__module__ = __name__
