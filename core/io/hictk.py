"""hictkpy, without its logging thread.

Importing hictkpy 1.4 starts a thread that polls for log messages, and so keeps a core busy for the life of the
process. The library's only switch for it is the hook that it registers for exit, which is therefore run at once.
Errors still arrive as exceptions. (1.3 has no such thread, but its writer crashes on pandas 3.)
"""

import atexit
from unittest.mock import patch

with patch("atexit.register", wraps=atexit.register) as _register:
    import hictkpy

for _call in _register.call_args_list:
    if type(_call.args[0]).__module__ == "nanobind":
        _call.args[0]()

__all__ = ["hictkpy"]
