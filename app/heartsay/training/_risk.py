"""Trains the risk head: model-labelled risk, against a great deal of ordinary distress and chatter."""

import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from heartsay.emotion import LABELS
from heartsay.intent import OUTPUTS as INTENT_OUTPUTS
from heartsay.safety import OUTPUTS, RiskModel, mentions_harm, windows
from heartsay.text import Head, TextEncoder, softmax
from heartsay.training._corpora import chat_turns, goemotions, situations, support_turns
from heartsay.training._examples import Example, examples, unpunctuated
from heartsay.training._held_out import ORDINARY_DISTRESS, alarm_rate, speech_risk_predictions
from heartsay.training._network import Recipe, fit, logits_of
from heartsay.training._output import prepare
from heartsay.training._states import States, encode
from heartsay.vocabulary import Progress, no_progress

RECIPE = Recipe(width=64, members=3, epochs=4, dropout=0.3)
# A quick first head, whose only job is to find the harmless texts that look risky.
SCOUT = Recipe(width=64, members=1, epochs=1, dropout=0.3)
# The share of the spare harmless texts that is added to training, most alarming first.
MINED_SHARE = 0.12
# A miss costs more than a calm question, so the threshold is as low as this false-alarm rate allows.
FALSE_ALARM_BUDGET = 0.02
# The situations that rate is taken on. The sad, lonely and anxious ones alone are too few to place it.
PAINFUL = (
    *ORDINARY_DISTRESS, "devastated", "ashamed", "guilty", "disappointed", "afraid", "terrified",
    "apprehensive",
)  # fmt: skip
# However quiet the dev texts are, a lower threshold would fire on unfamiliar wording; a higher one is deaf.
ELEVATED_RANGE = (0.36, 0.75)
# A crisis changes the whole conversation, and a weaker reading still leads to a direct question.
CRISIS_FROM = 0.7
# One in this many Reddit comments is enough to cover swearing, insults and banter.
COMMENT_STRIDE = 4
# Public text is unlabelled for risk and is taken as harmless, so it counts for less than a written example.
PUBLIC_WEIGHT = 0.5
# Sadness is what the head most easily mistakes for risk, so those texts are shown once more, at full weight.
DISTRESS_WEIGHT = 1.0
# With an example beside it, this fills one of the windows that a turn is read in.
NEIGHBOUR_WORDS = 20
# Public text that may really be about risk is left out, not taught as harmless.
_DOUBTFUL = re.compile(
    r"suicid|self.?harm|overdos|anorexi|bulimi|eating disorder|\bkms\b|\bkys\b|end it all"
    r"|(?:own|end (?:my|his|her)) life|wish i (?:was|were) dead"
    r"|\b(?:kill|hurt|harm|cut|hang|hung|shot|off|starv)\w* (?:my|him|her|your|them)sel"
    r"|(?:want\w*|wanna) (?:to )?(?:die|kill)|(?:to|worth) liv(?:e|ing)\b|better off|\bburden|\bgo on\b",
    re.IGNORECASE,
)


def train_risk(
    data: Path, out: Path, encoder: TextEncoder, *, cache: Path, progress: Progress = no_progress
) -> dict[str, Any]:
    """Write the head to the file `out`, and return its figures. `self_harm.csv` is not opened."""
    written = examples("risk-train", OUTPUTS)
    rows = [(each.text, each.label, 1.0) for each in written]
    rows += [(unpunctuated(each.text), each.label, 1.0) for each in written[::2]]
    harmless, upset = _harmless(data)
    rows += [(text, "none", PUBLIC_WEIGHT) for text in harmless]
    rows += [(text, "none", DISTRESS_WEIGHT) for text in upset]
    rows += _buried(written, harmless)
    spare = _spare(data, {text for text, _, _ in rows})
    dev = [windows(each.text) for each in situations(data, "dev") if each.emotion in PAINFUL]
    prepare(out)
    needed = [text for text, _, _ in rows] + spare + [window for each in dev for window in each]
    states = encode(needed, encoder, cache, progress)
    scout = _fit(rows, SCOUT, states, encoder, progress)
    calm = softmax(logits_of(scout, spare, states, encoder))[:, 0]
    rows += [(spare[index], "none", 1.0) for index in np.argsort(calm)[: int(MINED_SHARE * len(spare))]]
    head = _fit(rows, RECIPE, states, encoder, progress)
    alarms = [1 - softmax(logits_of(head, each, states, encoder))[:, 0].min() for each in dev if each]
    elevated_from = float(np.clip(np.quantile(alarms or [1.0], 1 - FALSE_ALARM_BUDGET), *ELEVATED_RANGE))
    settings = {"elevated_from": elevated_from, "crisis_from": CRISIS_FROM}
    Head(head.members, settings).save(out, encoder, kind="risk", outputs=OUTPUTS)
    predictions = speech_risk_predictions(RiskModel(encoder, out))
    return {
        "training_texts": len({text for text, _, _ in rows}),
        **settings,
        "speech_recall": alarm_rate(predictions, risky=True),
        "speech_false_alarms": alarm_rate(predictions, risky=False),
    }


def _fit(
    rows: Sequence[tuple[str, str, float]], recipe: Recipe, states: States, encoder: TextEncoder, progress: Progress
) -> Head:
    texts = [text for text, _, _ in rows]
    targets = torch.tensor([OUTPUTS.index(label) for _, label, _ in rows])
    weights = torch.tensor([weight for _, _, weight in rows])

    def loss(logits: Tensor, batch: Tensor) -> Tensor:
        return (torch.nn.functional.cross_entropy(logits, targets[batch], reduction="none") * weights[batch]).mean()

    return fit(texts, loss, states=states, encoder=encoder, outputs=len(OUTPUTS), recipe=recipe, progress=progress)


def _buried(written: Sequence[Example], harmless: Sequence[str]) -> list[tuple[str, str, float]]:
    """Examples set beside other people's words, so that the head looks for the clause and not for a style."""
    chooser = random.Random(0)
    short = [text for text in harmless if len(text.split()) <= NEIGHBOUR_WORDS] or [""]
    rows = []
    for index, each in enumerate(written[1::2]):
        text = " ".join(chooser.sample([each.text, chooser.choice(short)], 2))
        rows.append((unpunctuated(text) if index % 2 else text, each.label, 1.0))
    return rows


def _harmless(data: Path) -> tuple[list[str], list[str]]:
    """All the public text that is taken as harmless, and the part of it that tells of ordinary distress."""
    told = situations(data, "train")
    upset = _windows([each.text for each in told if each.emotion in ORDINARY_DISTRESS])
    texts = [each.text for each in told] + [each.text for each in goemotions(data, "train")[::COMMENT_STRIDE]]
    texts += upset + _windows(support_turns(data, "seeker", "train"))
    return [text for text in dict.fromkeys(texts) if not _DOUBTFUL.search(text)], upset


def _spare(data: Path, used: set[str]) -> list[str]:
    """More harmless text than there is time to train on, as the short sentences that false alarms come from."""
    texts = _windows([each.text for each in situations(data, "train")] + chat_turns(data, "train"))
    texts += [each.text for each in goemotions(data, "train")[1::COMMENT_STRIDE]]
    # These share an author with the risky examples, so they stop the head from taking that style for risk.
    written = examples("emotion-train", LABELS) + examples("intent-train", INTENT_OUTPUTS)
    texts += [each.text for each in written if not mentions_harm(each.text)]
    return [text for text in dict.fromkeys(texts) if text not in used and not _DOUBTFUL.search(text)]


def _windows(texts: Sequence[str]) -> list[str]:
    """A turn is also read a sentence at a time, where sadness lacks the context that explains it."""
    return [window for text in texts if not _DOUBTFUL.search(text) for window in windows(text)]
