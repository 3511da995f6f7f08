"""What a friend would know: the profile, the gist of recent visits, and the running summary of a long one.

The profile is made of checked facts, and the other two of the person's own words, as chosen by the text model.
An LLM's summary would take a minute on two cores, could invent, and would outlive a request to forget.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, groupby, zip_longest

from heartsay.dialogue.prompt import INSTRUCTIONS, ago, clock_time, quoted
from heartsay.dialogue.wishes import Wishes
from heartsay.llm import Message
from heartsay.memory import Fact, Topic, Turn, profile_of
from heartsay.perception import Act, TextReader
from heartsay.text import sentences
from heartsay.vocabulary import Risk

# The LLM reads all of this before its first reply of a visit, at about twenty words a second on two cores.
PROFILE_WORDS = 70
VISIT_WORDS = (80, 45, 35)
"""For the last visit, the one before it, and so on."""
SUMMARY_WORDS = 60
"""For the turns that have just left the prompt, and as many again for all before them."""
# Reading more passages than this for one summary would hold up the visit.
MOST_PASSAGES = 40
TELLING_FROM = 0.4
# An unpunctuated turn is read in runs of this many words.
PASSAGE_WORDS = 40
# In the order in which each is given room for its next fact.
HEADINGS = {
    Topic.WHO: "They have told you",
    Topic.UNHELPFUL: "What did not help them",
    Topic.HELPED: "What has helped them",
    Topic.COMING_UP: "Coming up",
    Topic.GOING_ON: "Going on",
    Topic.PEOPLE: "Their people",
}


@dataclass(frozen=True)
class Gist:
    """The most telling things that the person said on one visit."""

    time: datetime
    said: tuple[str, ...]


@dataclass(frozen=True)
class Background:
    """What a friend would know as a visit goes on. Every text is in the person's voice."""

    began: datetime
    """In the person's time zone."""
    facts: tuple[tuple[Topic, str], ...] = ()
    wishes: tuple[str, ...] = ()
    visits: tuple[Gist, ...] = ()
    """Oldest first."""
    earlier: tuple[str, ...] = ()
    """The running summary of this visit's turns that are no longer shown."""
    persona: str = ""
    """What the persona and the calling program add to the instructions."""

    def without(self, going: Callable[[str], bool]) -> "Background":
        """What is left once every text that is `going` has been forgotten."""

        def kept(texts: Iterable[str]) -> tuple[str, ...]:
            return tuple(text for text in texts if not going(text))

        visits = tuple(Gist(gist.time, said) for gist in self.visits if (said := kept(gist.said)))
        facts = tuple((topic, text) for topic, text in self.facts if not going(text))
        return replace(self, facts=facts, wishes=kept(self.wishes), visits=visits, earlier=kept(self.earlier))


def system_message(background: Background) -> Message:
    """The instructions, and after them the background."""
    lines = [INSTRUCTIONS + background.persona, "", f"It is {clock_time(background.began)}."]
    for topic in Topic:
        if texts := [text for its, text in background.facts if its is topic]:
            lines.append(f"{HEADINGS[topic]}: {quoted(*texts)}")
    for gist in background.visits:
        which = "Last visit" if gist is background.visits[-1] else "An earlier visit"
        lines.append(f"{which}, {ago(gist.time, background.began)}, they said: {quoted(*gist.said)}")
    if background.wishes:
        lines.append(f"How they like you to talk: {quoted(*background.wishes)}")
    if background.earlier:
        lines.append(f"Earlier in this visit they said: {quoted(*background.earlier)}")
    return Message("system", "\n".join(lines))


def opening_background(
    began: datetime, facts: Sequence[Fact], turns: Iterable[Turn], wishes: Wishes, reader: TextReader
) -> Background:
    """The background of a visit, from the person's current facts and their latest turns."""
    own = sorted((turn for turn in turns if not turn.speaker), key=lambda turn: (turn.session, turn.time, turn.key))
    visits = [list(visit) for _, visit in groupby(own, lambda turn: turn.session)]
    visits.sort(key=lambda visit: visit[-1].time, reverse=True)
    gists: list[Gist] = []
    for visit in visits[: 2 * len(VISIT_WORDS)]:
        if len(gists) < len(VISIT_WORDS) and (
            said := telling([t.text for t in visit], VISIT_WORDS[len(gists)], reader)
        ):
            gists.insert(0, Gist(visit[-1].time, said))
    shown = " ".join(text for each in (wishes.words, *(gist.said for gist in gists)) for text in each).lower()
    return Background(began, _profile(facts, began, shown, reader), wishes.words, tuple(gists))


def _profile(facts: Sequence[Fact], now: datetime, shown: str, reader: TextReader) -> tuple[tuple[Topic, str], ...]:
    """The first fact of each topic, then the second of each, and so on while there is room."""
    by_topic = profile_of(facts, now)
    rounds = zip_longest(*([(fact.text, topic) for fact in by_topic[topic]] for topic in HEADINGS))
    # Under these two headings, the same words say more than they do in a gist.
    topics = {
        text: topic
        for text, topic in filter(None, chain.from_iterable(rounds))
        if topic in (Topic.HELPED, Topic.UNHELPFUL) or text.lower().rstrip(".") not in shown
    }
    safe = (text for text in list(topics)[:MOST_PASSAGES] if reader.read(text).risk.level is Risk.NONE)
    return tuple((topics[text], text) for text in _within(safe, PROFILE_WORDS))


def summarised(background: Background, dropped: Sequence[str], reader: TextReader) -> Background:
    """The background once these turns of the visit have left the prompt."""
    earlier = (*telling(background.earlier, SUMMARY_WORDS, reader), *telling(dropped, SUMMARY_WORDS, reader))
    wishes = Wishes()
    for text in (*background.wishes, *dropped):
        wishes = wishes.told(text, reader)
    return replace(background, earlier=earlier, wishes=wishes.words)


def telling(turns: Sequence[str], max_words: int, reader: TextReader) -> tuple[str, ...]:
    """The passages that tell most about the person's life, in the order said. Words of danger are left out."""
    parts = list(dict.fromkeys(part for turn in turns for part in _parts(turn)))
    worth = {}
    for part in parts[: MOST_PASSAGES // 2] + parts[MOST_PASSAGES // 2 :][-MOST_PASSAGES // 2 :]:
        reading = reader.read(part)
        # Without a correction, the LLM would go on believing what it put right.
        tells, corrects = reading.acts.get(Act.TELLS, 0), reading.acts.get(Act.CORRECTION, 0)
        if max(tells, corrects) >= TELLING_FROM and reading.risk.level is Risk.NONE:
            worth[part] = max(tells * reading.importance, corrects)
    chosen = _within(sorted(worth, key=worth.__getitem__, reverse=True), max_words)
    return tuple(part for part in parts if part in chosen)


def _parts(turn: str) -> list[str]:
    """A short turn stays whole, as its sentences lean on each other."""
    return [turn] if len(turn.split()) <= PASSAGE_WORDS else sentences(turn, max_words=PASSAGE_WORDS)


def _within(texts: Iterable[str], max_words: int) -> list[str]:
    """Each text in turn that there is still room for."""
    chosen = []
    for text in texts:
        if len(text.split()) <= max_words:
            chosen.append(text)
            max_words -= len(text.split())
    return chosen
