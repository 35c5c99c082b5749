"""Tercet takes a curator from raw sources to a versioned, scored data set.

The names listed in ``__init__.pyi`` are the public API. Everything under the subpackages is
private. Names load on first use, so that ``import tercet`` and ``tercet --help`` stay quick.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
