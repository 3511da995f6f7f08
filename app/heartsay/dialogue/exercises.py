"""Exercises that are led in real time: each line is followed by the silence that it needs."""

from heartsay.dialogue.clauses import Clause
from heartsay.dialogue.policy import Move

# With the words themselves, about four seconds in and six out: six breaths a minute, the out-breath the longer.
_IN, _OUT = 2.5, 4.5

EXERCISES = {
    Move.BREATHE: (
        Clause("Let's do it together.", pause=0.5),
        Clause("Let your shoulders drop, and only breathe as deeply as feels easy.", pause=1.5),
        Clause("In through your nose, for four.", pause=_IN, cue="in"),
        Clause("And slowly out, for six.", pause=_OUT, cue="out"),
        Clause("In again, gently.", pause=_IN, cue="in"),
        Clause("And all the way out.", pause=_OUT, cue="out"),
        Clause("In, down to your belly.", pause=_IN, cue="in"),
        Clause("Out, and let your jaw go soft.", pause=_OUT, cue="out"),
        Clause("One more, in.", pause=_IN, cue="in"),
        Clause("And slowly out.", pause=_OUT, cue="out"),
        Clause("Now let your breath find its own pace.", pause=1),
        Clause("We can go again if you like."),
    ),
    Move.GROUND: (
        Clause("Let's do it together.", pause=0.5),
        Clause("Put your feet flat on the floor, and just notice each thing silently.", pause=2),
        Clause("Find five things that you can see.", pause=10, cue="notice"),
        Clause("Now four that you can feel, like the floor or your sleeve.", pause=9, cue="notice"),
        Clause("Three that you can hear.", pause=7, cue="notice"),
        Clause("Two that you can smell.", pause=5, cue="notice"),
        Clause("And one that you can taste.", pause=4, cue="notice"),
        Clause("Take one slow breath out.", pause=4, cue="out"),
        Clause("You're here, in this room, and there's no hurry."),
    ),
}
