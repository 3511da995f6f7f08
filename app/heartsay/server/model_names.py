"""What a request's `model` chooses: whether memory is used, and the persona."""

from dataclasses import dataclass

from heartsay.runtime import Runtime
from heartsay.server.errors import Refusal

REMEMBERING, INCOGNITO = "heartsay", "heartsay-incognito"


@dataclass(frozen=True)
class ModelName:
    """A request's `model`, taken apart."""

    name: str
    incognito: bool
    persona: str | None
    """A key of `Runtime.personas`."""


def models_of(runtime: Runtime) -> dict[str, ModelName]:
    """The usual persona's two, and then each named one's."""
    models = (
        ModelName(f"{kind}:{persona}" if persona else kind, kind == INCOGNITO, persona)
        for persona in runtime.personas
        for kind in (REMEMBERING, INCOGNITO)
    )
    return {each.name: each for each in models}


def model_named(name: str, runtime: Runtime) -> ModelName:
    """Raises a `Refusal` if there is none."""
    if name not in (models := models_of(runtime)):
        raise Refusal(404, "model_not_found", f"There is no such model: use {' or '.join(models)}.", param="model")
    return models[name]
