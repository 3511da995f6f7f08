"""`python -m heartsay` is the `heartsay` command."""

import sys

from heartsay.cli import main

sys.exit(main())
