"""What a program's author could change where Tilewright refused to fuse its launches."""

from tilewright.records.obstacles import NOTHING_TO_CHANGE

FOR_THE_HOST = (
    "Leave the value on the device, and let the next kernel read it there. If the host needs it "
    "to end a loop, test it only every few steps."
)
FOR_ANOTHER_ORDER = (
    "If both can go through the array in the same order, row by row, write them so. If the later "
    "one needs distant elements, as a transpose does, there is nothing to change."
)
_BY_HAND = (
    "No config key lifts this limit of Tilewright's. Where each thread needs only its own results "
    "of the earlier launch, you can write the launches as one kernel."
)
# By words of the refusal. The first that matches holds.
_FOR_REFUSALS = {
    ("outlives the program",): (
        "If nobody reads that array after the program, give it `scratch: true` in the config."
    ),
    ("grids of different",): (
        "Launch both over the same grid, and let each kernel test which threads have work."
    ),
    ("prints",): "Take `printf`, `assert` and fences out of that kernel, if it can do without.",
    ("allocates or frees", "is allocated anew"): "Allocate once, before the loop and its launches.",
    ("the host reads", "memory decides when"): FOR_THE_HOST,
    ("the host has other work", "does not simply follow"): (
        "Move the host's other work before or after these launches, if it can go there."
    ),
    ("may be one array", "twice, and writes it"): (
        "Give each launch separate arrays to read and to write, if the algorithm allows."
    ),
    ("may meet in", "needs its old value", "uses the result of an atomic"): NOTHING_TO_CHANGE,
}


def for_refusal(reason: str) -> str:
    suited = (text for words, text in _FOR_REFUSALS.items() if any(it in reason for it in words))
    return next(suited, _BY_HAND)
