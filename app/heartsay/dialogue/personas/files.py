"""A persona as its TOML file gives it."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints, ValidationError

from heartsay.config import Name, Phrases, Section, Settings, read_toml
from heartsay.errors import ConfigError

# The LLM reads the manner before every reply, and the greeting is heard before anyone can speak.
MAX_MANNER_CHARS, MAX_GREETING_CHARS = 800, 300
_KEY = re.compile(r"[\w-]{1,64}", re.ASCII)
_VOICE_FILES = (".onnx", ".bin")

OneLine = AfterValidator(lambda text: " ".join(text.split()))


def _spoken_name(name: str) -> str:
    """It is put into the AI notice, which must stay one sentence."""
    if not re.fullmatch(r"[\w'’-]+(?: [\w'’-]+){0,2}", name := unicodedata.normalize("NFC", name)):
        raise ValueError("give up to three words, without punctuation")
    return name


class PersonaFile(Section):
    """docs/personas.md explains each key."""

    name: Annotated[str, StringConstraints(max_length=40), OneLine, AfterValidator(_spoken_name)] = "Heartsay"
    manner: Annotated[str, StringConstraints(max_length=MAX_MANNER_CHARS), OneLine] = ""
    greeting: Annotated[str, StringConstraints(max_length=MAX_GREETING_CHARS), OneLine] = ""
    voice: Name | None = None
    vocabulary: Annotated[tuple[Name, ...], Phrases, Field(max_length=500)] = ()
    documents: Path | None = None

    @classmethod
    def read(cls, file: Path) -> "PersonaFile":
        """Its paths are taken from the file's folder. Raises `ConfigError`, which names the file and the key."""
        try:
            read = cls.model_validate(read_toml(file, "persona"))
        except ValidationError as error:
            key, cause = (first := error.errors()[0])["loc"][0], first["msg"]
            if key not in cls.model_fields:
                raise ConfigError(f"Unknown key {key} in {file}: use {', '.join(cls.model_fields)}.") from None
            raise ConfigError(f"Bad {key} in {file}: {cause}.") from None
        voice, documents = read.voice, read.documents and file.parent / read.documents.expanduser()
        if voice and voice.endswith(_VOICE_FILES):
            voice = str(file.parent / Path(voice).expanduser())
        return read.model_copy(update={"voice": voice, "documents": documents})


def persona_files(settings: Settings) -> dict[str | None, PersonaFile]:
    """Each persona by its file's stem, and the one of the `persona` setting under None too. Raises `ConfigError`."""
    folder, usual = settings.personas_dir, settings.persona
    if folder and not folder.is_dir():
        raise ConfigError(f"The personas_dir {folder} is not a folder: check the path.")
    files = {each.stem: each for each in sorted(folder.glob("[!.]*.toml"))} if folder else {}
    if usual and usual.endswith(".toml"):
        file = Path(usual).expanduser()
        files[usual := file.stem] = file
    if usual and usual not in files:
        raise ConfigError(f"There is no persona {usual!r}: give the path of its .toml file, or set personas_dir.")
    if unfit := [each for key, each in files.items() if not _KEY.fullmatch(key)]:
        raise ConfigError(f"{unfit[0]} cannot name a model: rename it with up to 64 of a-z, 0-9, - and _.")
    read: dict[str | None, PersonaFile] = {key: PersonaFile.read(each) for key, each in files.items()}
    return read | {None: read[usual]} if usual else read
