"""Readers for data sets in the form in which their authors published them."""

from collections.abc import Callable

from tercet.modeling.corpus import Corpus
from tercet.modeling.published.bias_sets import (
    read_babe,
    read_binary_stereoset,
    read_coarse,
    read_fine_grained,
    read_toxicbias,
)
from tercet.modeling.published.files import Candidate
from tercet.modeling.published.neighbour_sets import (
    read_ami,
    read_edos,
    read_hate_speech,
    read_jigsaw,
    read_offensive,
    read_sst2,
)

# Each returns None for data that is not its own.
READERS: tuple[Callable[[Candidate], Corpus | None], ...] = (
    read_coarse,  # before StereoSet, which is part of it
    read_binary_stereoset,
    read_hate_speech,
    read_toxicbias,
    read_babe,
    read_sst2,
    read_offensive,
    read_ami,
    read_edos,
    read_jigsaw,
    read_fine_grained,
)


def read_published(candidate: Candidate) -> Corpus | None:
    """Read a data set, if it is one that a reader recognises."""
    return next((found for read in READERS if (found := read(candidate)) is not None), None)
