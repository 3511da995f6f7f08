"""A persona's part in the prompt and in the written lines."""

from dataclasses import dataclass

from heartsay.dialogue import scripts
from heartsay.dialogue.personas.documents import Documents

OWN_NAME = "Heartsay"
# A calling program's system message may take about an eighth of the context, at four bytes a token.
CONTEXT_TOKENS_PER_BYTE = 2
NO_GUESSING = "About this place and its services, never guess: say that you don't know."


def cut_to_fit(added: str, context_tokens: int) -> str:
    """The start of a calling program's system message, on one line."""
    start = " ".join(added.split()).encode(errors="replace")[: context_tokens // CONTEXT_TOKENS_PER_BYTE]
    return start.decode(errors="ignore")


@dataclass(frozen=True, eq=False)
class Persona:
    """With the defaults, it changes nothing."""

    name: str = OWN_NAME
    manner: str = ""
    greeting: str = ""
    voice: str | None = None
    vocabulary: tuple[str, ...] = ()
    documents: Documents | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """For Whisper to spell."""
        return (*[self.name] * (self.name != OWN_NAME), *self.vocabulary)

    def instructions(self, added: str = "", context_tokens: int = 0) -> str:
        """What follows Heartsay's own instructions. `added` is a calling program's system message, which is cut."""
        named = f"Here {OWN_NAME} goes by the name {self.name}, and is still an AI." * (self.name != OWN_NAME)
        parts = (named, self.manner, NO_GUESSING * bool(self.documents), cut_to_fit(added, context_tokens))
        return "".join(f"\n{each}" for each in parts if each)

    def greeted(self, line: str) -> str:
        """A written opening in the persona's name. Its greeting follows, and never replaces the AI notice."""
        line = self.named(line)
        return f"{line.removesuffix(scripts.LISTENING).rstrip()} {self.greeting}" if self.greeting else line

    def named(self, line: str) -> str:
        """A written line in the persona's name."""
        return line.replace(OWN_NAME, self.name)


HEARTSAY = Persona()
