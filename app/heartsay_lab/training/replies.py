"""Tunes the LLM's adapter on example conversations."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from heartsay.dialogue.prompt import COMMON
from heartsay.errors import InputError, ModelError
from heartsay.llm import Message
from heartsay.llm.adapter import Adapter
from heartsay.llm.openings import shared_length
from heartsay.llm.template import ChatTemplate
from heartsay.memory.prompts import EXTRACTION
from heartsay.models import Kind, asset_for
from heartsay.runtime import Runtime
from heartsay.vocabulary import Progress, no_progress
from heartsay_lab.training.dialogues import SHIPPED, read_dialogues
from heartsay_lab.training.frozen_llm import FrozenLlm, KeysAndValues
from heartsay_lab.training.output import prepare
from heartsay_lab.training.rehearsal import Lesson, Rehearsed, common_words, rehearse
from heartsay_lab.training.resuming import Checkpoint, schedule

RANK = 16
# Gradients cost as much as the pass itself, and the lowest layers have the least to learn.
TUNED_SHARE = 0.56
LEARNING_RATE = 5e-4
# The instructions start every visit, so they are read without gradients, and again after this many steps.
INSTRUCTION_STEPS = 4
# A lesson on facts is as long as the prompt for them, with its examples, and comes once in so many visits.
FACT_TURNS, VISITS_PER_FACT_LESSON = len(EXTRACTION) // 2 + 1, 7
HELD_OUT_PEOPLE = 2


@dataclass(frozen=True)
class _Tokens:
    tokens: list[int]
    taught: list[int]
    """The positions of the tokens to learn, with the one that ends each answer."""


def train_replies(
    examples: Path | None,
    out: Path,
    runtime: Runtime,
    *,
    cache: Path,
    most_tokens: int | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Tune the runtime's embedded LLM for one pass over the conversations, and write the adapter to `out`.

    With `most_tokens`, lessons are drawn at random until they hold that many. A stopped run resumes from `cache`.
    Returns the loss on the last people, who are kept out, before and after.
    """
    if runtime.settings.llm.base_url:
        raise InputError("Only an embedded LLM can be tuned: unset llm.base_url.")
    dialogues, model = read_dialogues(examples or SHIPPED), runtime.settings.llm.model
    prepare(out)
    folder, common, people = runtime.models.ready(asset_for(Kind.LLM, model)), common_words(dialogues), []
    for done, dialogue in enumerate(dialogues, 1):
        people.append(rehearse(runtime, dialogue, common))
        progress("Playing the examples", done, len(dialogues))
    return tune(people, out, folder, model, cache=cache, most_tokens=most_tokens, progress=progress)


@contextmanager
def _quick_products() -> Iterator[None]:
    """Multiply floats in bfloat16, on a processor that can."""
    usual = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(usual)


@_quick_products()
def tune(
    people: Sequence[Rehearsed],
    out: Path,
    folder: Path,
    model: str,
    *,
    cache: Path,
    most_tokens: int | None = None,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """As `train_replies`, for conversations that have been rehearsed, and the converted `model` in `folder`."""
    template, used = ChatTemplate(folder), max(1, len(people) - HELD_OUT_PEOPLE)
    lessons = [_tokenized(template, each) for each in _lessons(people[:used])]
    held_out = [_tokenized(template, each) for person in people[used:] for each in person.visits[-1:]]
    instructions = template.tokens(COMMON, left_open=True)
    totals = list(accumulate(len(each.tokens) - shared_length(instructions, each.tokens) for each in lessons))
    if most_tokens:
        del lessons[1 + sum(total < most_tokens for total in totals) :]
    torch.manual_seed(0)
    progress("Loading the model", 0, 0)
    llm = FrozenLlm(folder, tuned_share=TUNED_SHARE, rank=RANK)
    weights = [each for pair in llm.adapter.values() for each in pair]
    optimizer = torch.optim.AdamW(weights, LEARNING_RATE, betas=(0.8, 0.98), weight_decay=0)

    @torch.no_grad()
    def read_instructions() -> KeysAndValues:
        return llm.forward(instructions, [])[1]

    def loss_on(lesson: _Tokens, past: KeysAndValues) -> Tensor:
        start, taught = shared_length(instructions, lesson.tokens), torch.tensor(lesson.taught)
        hidden, _ = llm.forward(
            lesson.tokens[start:-1], [(keys[:, :start], values[:, :start]) for keys, values in past]
        )
        logits = llm.logits(hidden[taught - 1 - start])
        return torch.nn.functional.cross_entropy(logits, torch.tensor(lesson.tokens)[taught])

    @torch.no_grad()
    def held_out_loss(past: KeysAndValues) -> float | None:
        return fmean(loss_on(each, past).item() for each in held_out) if held_out else None

    past = read_instructions()
    before = held_out_loss(past)
    checkpoint = Checkpoint(cache, (model, lessons, RANK, TUNED_SHARE, LEARNING_RATE), weights, optimizer)
    first = checkpoint.restore()
    for step in range(first, len(lessons)):
        if step and (step == first or not step % INSTRUCTION_STEPS):
            past = read_instructions()
        # What the backward pass needs is most of the memory, and loses nothing that matters in half the bits.
        with torch.autograd.graph.saved_tensors_hooks(_halved, _restored):
            loss = loss_on(lessons[step], past)
        schedule(optimizer, loss, LEARNING_RATE, (step + 1) / (len(lessons) + 1))
        checkpoint.keep(step + 1)
        progress(f"Tuning (loss {loss.item():.2f})", step + 1, len(lessons))
    layers = {name: (down.detach().numpy(), up.detach().numpy()) for name, (down, up) in llm.adapter.items()}
    Adapter(model, layers).save(out)
    return {
        "lessons": len(lessons),
        "tokens": totals[len(lessons) - 1],
        "tokens_taught": sum(len(each.taught) for each in lessons),
        "held_out_loss_before": before,
        "held_out_loss": held_out_loss(read_instructions()),
    }


def _halved(saved: Tensor) -> Tensor:
    return saved.detach().bfloat16() if saved.is_floating_point() else saved


def _restored(saved: Tensor) -> Tensor:
    return saved.float() if saved.is_floating_point() else saved


def _lessons(people: Sequence[Rehearsed]) -> list[Lesson]:
    """Every visit, and some of the turns' facts, in a random order."""
    chance = random.Random(0)
    lessons = [visit for person in people for visit in person.visits]
    facts = [pair for person in people for pair in person.facts]
    chance.shuffle(facts)
    for at in range(0, len(facts), FACT_TURNS)[: 1 + len(lessons) // VISITS_PER_FACT_LESSON]:
        messages: list[Message] = [EXTRACTION[0], *(each for pair in facts[at : at + FACT_TURNS] for each in pair)]
        lessons.append(Lesson(messages, list(range(2, len(messages), 2))))
    chance.shuffle(lessons)
    return lessons


def _tokenized(template: ChatTemplate, lesson: Lesson) -> _Tokens:
    taught: list[int] = []
    tokens = template.tokens(lesson.messages)
    for at in lesson.taught:
        prompt = template.tokens(lesson.messages[:at])
        if prompt != tokens[: len(prompt)]:
            raise ModelError("This model's chat template rewrites earlier answers, so it cannot be tuned: use another.")
        taught += range(len(prompt), len(template.tokens(lesson.messages[: at + 1], left_open=True)) + 1)
    return _Tokens(tokens[: taught[-1] + 1], taught)
