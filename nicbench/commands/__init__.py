"""The command line: `main`, and a module per subcommand, each with a function `command`.

Every module here is loaded for `nicbench --help`, so each imports what is slow inside `command`.
"""

import sys

from nicbench import ROOT

# No user's code runs here, so our folders come before any of the same name.
sys.path.insert(0, str(ROOT))
