"""Python runs this at its start in the processes of the tests, which have it on PYTHONPATH.

They are short, and the garbage collector would spend a sixth of their time on imported modules.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
