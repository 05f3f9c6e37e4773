"""Python imports this when it starts, since bitmoth has put its folder on PYTHONPATH. Even Python 2 can read it."""

import sys

if sys.version_info >= (3, 7):  # noqa: UP036
    import bitmoth_imports

    bitmoth_imports.install()
