"""What a chat request is: a person's turn, a front end's own errand, or a wish to hear more."""

from dataclasses import dataclass

from heartsay.server.attachments import unwrap
from heartsay.server.chores import chore_reply, is_template
from heartsay.server.errors import Refusal
from heartsay.server.hub import Hub
from heartsay.server.openai_models import SYSTEM_ROLES, ChatRequest
from heartsay.server.repeats import Asked
from heartsay.vocabulary import Risk

GO_ON = "Please go on."


@dataclass(frozen=True)
class Wanted:
    asked: Asked
    own: bool = False
    """Whether a person wrote it. Nothing else is stored, or answered from memory."""
    answer: str | None = None
    """The answer, if it needs no LLM."""
    continues: bool = False
    """Whether the client will add the reply to the last one."""


def read_request(chat: ChatRequest, hub: Hub) -> Wanted:
    # Some clients end with an empty reply, for the server to fill.
    said = [each for each in chat.messages if each.role not in SYSTEM_ROLES and (each.text or each.role != "assistant")]
    last = said.pop() if said and said[-1].role == "user" else None
    most, system = hub.settings.max_text_chars, _storable(chat.system)
    earlier = [
        (each.role, _storable((unwrap(each.parts).words if each.role == "user" else each.text)[:most]))
        for each in said
        if each.role in ("user", "assistant")
    ]
    message = unwrap([_storable(part) for part in last.parts] if last else [])
    asked = Asked(message.words, earlier, attached=message.attached)
    # A chat that ends with an order from the system, and no new message, is the front end's.
    order = "" if last or not said or chat.messages[-1].role not in SYSTEM_ROLES else chat.messages[-1].text
    filled_in = is_template(message.frame, system)
    # In the middle of a chat, it is more likely something that the person has pasted.
    template = filled_in and not earlier
    answer = chore_reply(message.frame, system, earlier, chat.response_format, template=template)
    # Someone in danger gets a real reply, whatever else their message asks for.
    if answer is not None and (
        filled_in or hub.runtime.perceiver.text.read(asked.text[:most]).risk.level is not Risk.CRISIS
    ):
        return Wanted(asked, answer=answer)
    if order:
        return Wanted(asked, answer="")
    if not last:
        if asked.opens_chat or said[-1].role != "assistant":
            raise Refusal(400, "no_user_message", "The last message must be the user's: add one.", param="messages")
        return Wanted(Asked(GO_ON, earlier), continues=True)
    if isinstance(last.content, list) and any(part.type != "text" for part in last.content):
        raise Refusal(400, "not_text", "Heartsay reads only text here: leave out images and files.", param="messages")
    if last.text and not asked.text:
        raise Refusal(400, "invalid_input", "The message is only an attachment: say something too.", param="messages")
    hub.check_length(asked.text)
    return Wanted(asked, own=not template)


def _storable(text: str) -> str:
    """JSON can hold half of an emoji, which nothing further on can."""
    return text.encode(errors="replace").decode()
