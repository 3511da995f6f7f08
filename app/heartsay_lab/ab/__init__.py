"""The paper's A/B study with ablations: simulated conversations, a tested judge, and judge-free measures."""

from heartsay_lab.ab.conditions import CONDITIONS
from heartsay_lab.ab.measures import MEASURES
from heartsay_lab.ab.page import DIAGNOSTICS
from heartsay_lab.ab.persona_files import Persona, load_persona, shipped_personas
from heartsay_lab.ab.study import Design, run

__all__ = ["CONDITIONS", "DIAGNOSTICS", "MEASURES", "Design", "Persona", "load_persona", "run", "shipped_personas"]
