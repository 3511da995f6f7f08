"""`eval latency --synthetic`, without the `heartsay` command and its libraries."""

import argparse
import json
import sys

from heartsay.errors import HeartsayError
from heartsay_lab.speed.synthetic import MEASURES, describe, measure
from heartsay_lab.speed.synthetic.models import SHAPES

parser = argparse.ArgumentParser("python -m heartsay_lab.speed.synthetic", description=f"Measures {MEASURES}.")
parser.add_argument("shapes", nargs="?", choices=list(SHAPES), default="real")
parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
parser.add_argument("--callers", type=int, nargs="+", default=[1, 16], metavar="N", help="how many speak at once")
parser.add_argument("--turns", type=int, default=30, metavar="N", help="turns for each caller")
parser.add_argument("--json", action="store_true")
given = parser.parse_args()
if min(given.turns, *given.callers) < 1:
    parser.error("--callers and --turns must be at least 1")
try:
    found = measure(given.shapes, given.device, given.callers, given.turns)
except HeartsayError as error:
    parser.exit(2, f"heartsay: {error}\n")
print(json.dumps(found) if given.json else describe(found))
sys.exit(0 if found["agrees"] else 2)
