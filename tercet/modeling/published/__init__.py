"""Readers for data sets in the form in which their authors published them."""

from collections.abc import Callable

from tercet.modeling.corpus import Corpus
from tercet.modeling.published.babe import read_babe
from tercet.modeling.published.files import Candidate
from tercet.modeling.published.sst2 import read_sst2
from tercet.modeling.published.stereoset import read_binary_stereoset
from tercet.modeling.published.toxicbias import read_toxicbias

# Each returns None for data that is not its own.
READERS: tuple[Callable[[Candidate], Corpus | None], ...] = (
    read_binary_stereoset,
    read_toxicbias,
    read_babe,
    read_sst2,
)


def read_published(candidate: Candidate) -> Corpus | None:
    """Read a data set, if it is one that a reader recognises."""
    return next((found for read in READERS if (found := read(candidate)) is not None), None)
