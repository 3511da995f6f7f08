"""Who Heartsay is in a conversation: a name, a manner, a voice, and documents to answer from."""

from heartsay.dialogue.personas.documents import Documents
from heartsay.dialogue.personas.files import PersonaFile, persona_files
from heartsay.dialogue.personas.pages import Passage
from heartsay.dialogue.personas.persona import HEARTSAY, Persona

__all__ = ["HEARTSAY", "Documents", "Passage", "Persona", "PersonaFile", "persona_files"]
