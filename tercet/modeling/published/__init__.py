"""Readers for data sets in the form in which their authors published them."""

from collections.abc import Callable

from tercet.modeling.corpus import Corpus
from tercet.modeling.published.babe import read_babe
from tercet.modeling.published.coarse import read_coarse
from tercet.modeling.published.files import Candidate
from tercet.modeling.published.fine_grained import read_fine_grained
from tercet.modeling.published.hate_speech import read_hate_speech
from tercet.modeling.published.jigsaw import read_jigsaw
from tercet.modeling.published.misogyny import read_ami, read_edos
from tercet.modeling.published.offensive import read_offensive
from tercet.modeling.published.sst2 import read_sst2
from tercet.modeling.published.stereoset import read_binary_stereoset
from tercet.modeling.published.toxicbias import read_toxicbias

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
