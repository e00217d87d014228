import os
import sys

from . import _core
from ._commands import PROGRAM

sys.exit(_core.main([os.fsencode(word) for word in sys.argv[1:]], PROGRAM))
