"""Drawing facts from the turns that no model has read yet, one turn at a time and off the hot path."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from threading import Event

from heartsay.errors import EndpointError, HeartsayError, ModelError
from heartsay.llm import Chat, LanguageModel, Message, Request
from heartsay.memory import lexical, prompts
from heartsay.memory.backlog import MAX_ATTEMPTS
from heartsay.memory.changes import related
from heartsay.memory.evidence import FactChecks, Passage, checked_kind, drawn_on, evidence_for, states_an_outcome
from heartsay.memory.forget_parsing import forget_request
from heartsay.memory.lexicon import subject_terms
from heartsay.memory.memory import Memory
from heartsay.memory.names import names_in
from heartsay.memory.statements import Claim, Said, claim_of, has_subject, split_apposition
from heartsay.memory.types import NOTES, TRIED, Entity, Kind, Turn
from heartsay.text import Inference

logger = logging.getLogger(__name__)

# The instructions, the longest passage and the answer. A token of cache takes 0.15 to 0.4 MB.
CONTEXT_TOKENS = {prompts.EXTRACTION: 1664, prompts.OUTCOME: 768, prompts.COMPARISON: 640}
MAX_TOKENS = {prompts.EXTRACTION: 120, prompts.REVISION: 16}
# The same for any other question, whose answer is one word.
OTHER_CONTEXT_TOKENS, WORD_TOKENS = 512, 3
# Room for a chatty line or some reasoning before the answer. A longer one is not going to end in any.
MAX_ANSWER_CHARS = 8_000
PASSAGE_WORDS = 80
# Of a longer turn, the rest is still recalled as a turn: reading it all would hold up the backlog.
MOST_PASSAGES = 6
# Of each earlier turn, the LLM is shown at most this many words.
BEFORE_WORDS = 30
# A turn this short is an answer, and means little without its question.
ANSWER_WORDS = 6
# The most words of the person's own that are kept as one fact.
QUOTED_WORDS = 45
# An answer that could not be read would come out the same at 0.
RETRY_TEMPERATURE = 0.5
LESSONS = (*TRIED, Kind.SUPPORT)
# Heartsay offers these back, so none may be a way of coming to harm.
OFFERED_BACK = (Kind.COPING, Kind.GOAL, Kind.SUPPORT)

_PRONOUN = re.compile(r"\b(?:he|she|him|her|his|it|they|them|their|that|there)\b|^no\b", re.IGNORECASE)


class _CancelledError(Exception):
    pass


class Extractor:
    """Has the LLM put turns into statements, and stores those that follow from the user's words.

    For one thread at a time. The checks are the `Memory`'s.
    """

    def __init__(self, memory: Memory, model: LanguageModel, *, log_outages: bool = True) -> None:
        self._memory, self._model, self._log_outages = memory, model, log_outages
        self._chats: dict[tuple[Message, ...], Chat] = {}
        # What the LLM has said of an unfinished turn, so that a cancelled step loses only the answer under way.
        self._answers: dict[tuple[Message, Message], str] = {}
        # An outage is no fault of a turn, so it is counted here and not in the record: a restart tries again.
        self._outages: Counter[tuple[str, str]] = Counter()
        self.failure: HeartsayError | None = None
        """Why the last step could not use a model, if it could not."""
        self.failures_in_a_row = 0

    def waiting(self, user: str) -> int:
        """How many of the user's turns are still to be read."""
        return len(self._memory.backlog(user))

    def step(self, user: str, cancel: Event, *, only: Collection[str] | None = None) -> bool:
        """Read the oldest waiting turn, among `only` if given. False if there is no use in calling again now.

        That is when none waits, `cancel` is set, or a model cannot be used, as `failure` then says.
        """
        self.failure, epoch = None, self._memory.epoch(user)
        skipped = {turn for (whose, turn), count in self._outages.items() if whose == user and count >= MAX_ATTEMPTS}
        turns = self._memory.unread.turns(user, len(skipped) + 1, only)
        turn = next((each for each in turns if each.id not in skipped), None)
        if turn is None or cancel.is_set():
            return False
        try:
            claims = self._claims(user, turn, cancel)
        except _CancelledError:
            return False
        except (EndpointError, ModelError) as error:
            self.failure = error
            self._outages[user, turn.id] += 1
            self.failures_in_a_row += 1
            if self._log_outages:
                logger.warning("Facts will be drawn later. %s", error)
            return False
        self._answers.clear()
        if claims is None:
            attempt = f"attempt {turn.attempts + 1} of {MAX_ATTEMPTS}"
            logger.warning("The LLM gave no usable answer when drawing facts from turn %s (%s).", turn.id, attempt)
        self._memory.unread.keep(user, turn, claims, epoch=epoch)
        return True

    def may_offer(self, statement: str, cancel: Event) -> bool:
        """Whether a way of coping or a goal is safe to offer back. The text model knows little of drink or drugs."""
        if self._memory.checks.is_harmful(statement):
            return False
        return not prompts.read_risky(self._ask(prompts.CAUTION, prompts.caution_request(statement), cancel))

    def close(self) -> None:
        """Drop the caches, which hold the last words read. The next step makes others."""
        self._answers.clear()
        while self._chats:
            self._chats.popitem()[1].close()

    def _claims(self, user: str, turn: Turn, cancel: Event) -> list[Claim] | None:
        """None if an answer cannot be read."""
        claims: dict[str, Claim] = {}
        memory, checks = self._memory, _cancellable(self._memory.checks, cancel)
        for passage in self._passages(user, turn):
            asked = prompts.extraction_request(passage.text, passage.earlier, passage.reply_before)
            answer = self._ask(prompts.EXTRACTION, asked, cancel, RETRY_TEMPERATURE if turn.attempts else 0)
            if (lines := prompts.read_lines(answer)) is None:
                return None
            # The LLM also labels mere news as helped or useless, so it is asked again, and only that.
            stated = (states_an_outcome(each, checks) for each in lines)
            may_tell = memory.judge.tells_of_trying(passage.text) or any(stated)
            outcomes = prompts.read_outcome(self._ask(prompts.OUTCOME, asked, cancel)) if may_tell else ()
            drawn = self._all_checked(lines, passage, turn, checks, outcomes)
            claims |= {claim.text: claim for claim in self._with_remedy(drawn, passage, turn, outcomes)}

        def compare(earlier: str, later: str, said_as: str, rivals: bool) -> prompts.Verdict:
            asked = prompts.comparison_request(earlier, later, said_as)
            return prompts.read_verdict(self._ask(prompts.REVISION if rivals else prompts.COMPARISON, asked, cancel))

        placed = (
            related(each, turn, memory.unread.nearest_facts(user, each.text, turn), checks, compare)
            for each in claims.values()
            if each.kind not in OFFERED_BACK or self.may_offer(each.text, cancel)
        )
        return [each for each in placed if turn.session == NOTES or self._is_worth_keeping(each)]

    def _is_worth_keeping(self, claim: Claim) -> bool:
        """A small LLM also notes "I was not surprised". A slight thing still counts if it helped, or ends a fact."""
        return bool(claim.kind in LESSONS or claim.links or claim.repeats) or self._memory.judge.lasts(claim.text)

    def _with_remedy(self, drawn: list[Claim], passage: Passage, turn: Turn, outcomes: Sequence[Kind]) -> list[Claim]:
        """Where the LLM has left a remedy out or garbled it, the person's own words are the fact."""
        said = tuple(each for each in passage.sentences if not lexical.is_question(each))
        words, judge = " ".join(said), self._memory.judge
        missing = len(outcomes) == 1 and all(claim.kind not in outcomes for claim in drawn)
        quotable = missing and 0 < len(words.split()) <= QUOTED_WORDS and judge.surely_tells_of_trying(words)
        if not (quotable and self._is_safe(words, said)):
            return drawn
        kind, relation = prompts.LABELS["helped" if Kind.COPING in outcomes else "useless"]
        others = [claim for claim in drawn if not judge.tells_of_trying(claim.text)]
        return [*others, claim_of(words, kind, relation, Said(said, turn.time, self._memory.zone))]

    def _is_safe(self, statement: str, evidence: Sequence[str]) -> bool:
        """What is said in despair is met when it is said, and is never a fact to be brought up on a better day."""
        memory = self._memory
        return not (any(map(memory.checks.is_dangerous, (statement, *evidence))) or memory.judge.despairs(statement))

    def _all_checked(
        self, lines: list[prompts.Line], passage: Passage, turn: Turn, checks: FactChecks, outcomes: Sequence[Kind]
    ) -> list[Claim]:
        """A line such as "It is with Siemens." means something only as part of the one before it."""
        kept: list[tuple[prompts.Line, list[Claim]]] = []
        for line in lines:
            if has_subject(line.statement) or not kept:
                kept.append((line, [*self._checked(line, passage, turn, checks, outcomes)]))
                continue
            joined = kept[-1][0]._replace(statement=f"{kept[-1][0].statement} {line.statement}")
            if found := [*self._checked(joined, passage, turn, checks, outcomes)]:
                kept[-1] = (joined, found)
        return [claim for _, found in kept for claim in found]

    def _checked(
        self, line: prompts.Line, passage: Passage, turn: Turn, checks: FactChecks, outcomes: Sequence[Kind]
    ) -> Iterator[Claim]:
        judge = self._memory.judge
        names = names_in(f"{passage.earlier}\n{passage.reply_before}\n{passage.text}")
        for statement in split_apposition(line.statement):
            evidence = evidence_for(statement, passage, checks) if has_subject(statement) else ()
            if not evidence or not self._is_safe(statement, evidence):
                continue
            alone = checked_kind(line._replace(statement=statement), checks)
            _, kind, relation = alone.as_event() if alone.kind in TRIED and alone.kind not in outcomes else alone
            said = Said(evidence, turn.time, self._memory.zone, [*names, *names_in(line.statement)])
            claim, theme = claim_of(statement, kind, relation, said), judge.theme_of(statement)
            entities = (*claim.entities, Entity("theme", theme)) if theme else claim.entities
            yield replace(claim, entities=entities, draws_on=drawn_on(statement, evidence, passage, checks))

    def _passages(self, user: str, turn: Turn) -> list[Passage]:
        """The parts of a turn that may tell something. A request to forget names the very thing, and tells nothing."""
        runs: list[list[str]] = []
        for sentence in [] if forget_request(turn.text) else lexical.sentences(turn.text):
            if not runs or len(" ".join([*runs[-1], sentence]).split()) > PASSAGE_WORDS:
                runs.append([])
            runs[-1].append(sentence)
        if turn.session == NOTES:
            return [Passage(run) for run in runs[:MOST_PASSAGES]]
        before = self._memory.unread.turns_before(user, turn)
        own = "".join([each.text for each in before if each.role == "user" and each.speaker == turn.speaker][-1:])
        reply = before[-1].text if before and before[-1].role == "assistant" else ""
        passages = []
        for run in runs[:MOST_PASSAGES]:
            text = " ".join(run)
            if subject_terms(text) or lexical.questions(reply):
                leans = len(text.split()) <= ANSWER_WORDS or _PRONOUN.search(text)
                advice = self._last_advice(user, turn) if self._memory.judge.tells_of_trying(text) else ""
                asked = lexical.questions(reply) or reply * bool(leans)
                said = _end(asked if advice in asked else f"{advice} {asked}")
                passages.append(
                    Passage(run, _end(own) if leans else "", said, self._memory.unread.known(user, text, turn))
                )
            own, reply = text, ""
        return passages

    def _last_advice(self, user: str, turn: Turn) -> str:
        """What "the thing you suggested" is likeliest to be."""
        said = (
            each for reply in self._memory.unread.replies_before(user, turn) for each in lexical.sentences(reply.text)
        )
        return _end(next(filter(self._memory.checks.advises, said), ""))

    def _ask(self, prompt: tuple[Message, ...], asked: Message, cancel: Event, temperature: float = 0) -> str:
        if (prompt[0], asked) in self._answers:
            return self._answers[prompt[0], asked]
        if prompt not in self._chats:
            self._chats[prompt] = self._model.chat(CONTEXT_TOKENS.get(prompt, OTHER_CONTEXT_TOKENS), common=prompt)
        chat, messages, answer = self._chats[prompt], [*prompt, asked], ""
        most = MAX_TOKENS.get(prompt, WORD_TOKENS)
        if self._model.continues and not chat.fits(messages, most):
            return prompts.NOTHING
        with closing(chat.stream(Request(messages, most, cancel, temperature))) as pieces:
            for piece in pieces:
                answer += piece
                if cancel.is_set() or len(answer) > MAX_ANSWER_CHARS:
                    break
        if cancel.is_set():
            raise _CancelledError
        self.failures_in_a_row = 0
        self._answers[prompt[0], asked] = answer
        return answer


def _cancellable(checks: FactChecks, cancel: Event) -> FactChecks:
    """A turn's statements take up to a second to check, which a reply must not share its cores with."""

    def infer(premise: str, hypothesis: str) -> Inference:
        if cancel.is_set():
            raise _CancelledError
        return checks.infer(premise, hypothesis)

    return replace(checks, infer=infer)


def _end(text: str) -> str:
    return " ".join(text.split()[-BEFORE_WORDS:])
