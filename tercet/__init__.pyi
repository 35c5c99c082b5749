from .core.errors import CheckFailed as CheckFailed
from .core.errors import InputError as InputError
from .core.errors import TercetError as TercetError

__version__: str
