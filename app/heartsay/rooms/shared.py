"""What every room on a worker shares."""

from dataclasses import dataclass

from heartsay.accounts import Accounts
from heartsay.rooms.capacity import Capacity
from heartsay.rooms.server import LiveKitServer
from heartsay.runtime import Runtime
from heartsay_audio import Samples

BUSY = "This is Heartsay, an AI companion. I'm sorry, I can't take your call just now. Please try again soon."
GOODBYE = "I'm sorry, I have to go now. Please call again in a few minutes."


@dataclass(frozen=True)
class Shared:
    runtime: Runtime
    accounts: Accounts
    server: LiveKitServer
    capacity: Capacity
    busy_speech: Samples
    """`BUSY`, synthesised once, so that turning someone away takes nothing from the calls in progress."""
