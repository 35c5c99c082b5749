from tests.release.conftest import whole_release

__all__ = ["whole_release"]
