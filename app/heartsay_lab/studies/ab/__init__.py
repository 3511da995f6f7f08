"""The paper's A/B study with ablations: simulated conversations, a tested judge, and judge-free measures.

`runner` is the run as a whole. `simulation` plays a `persona`'s scenario under one of the `conditions`, with the
`simulator` as the person. `measures` and `judge` score the transcripts, and `summary` and `page` report them.
"""

from heartsay_lab.studies.ab.conditions import CONDITIONS
from heartsay_lab.studies.ab.measures import MEASURES
from heartsay_lab.studies.ab.page import DIAGNOSTICS
from heartsay_lab.studies.ab.persona import Persona, load_persona, shipped_personas
from heartsay_lab.studies.ab.runner import Design, run

__all__ = ["CONDITIONS", "DIAGNOSTICS", "MEASURES", "Design", "Persona", "load_persona", "run", "shipped_personas"]
