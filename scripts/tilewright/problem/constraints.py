"""Parses a constraint, which may be written as in C or as in Kernel Tuner's Python.

    8 <= X <= 64 and Y in [1, 3]     is     8 <= X && X <= 64 && (Y == 1 || Y == 3)

`/` and `%` are C's, as in any other expression.
"""

from functools import lru_cache, reduce

from tilewright.problem.syntax import COMPARISONS, Node, Operation, Parser, levels_of, shallow

_TESTS = (*COMPARISONS, "in", "not")
_ARITHMETIC = "<< >>;+ -;* / // %"
# The two languages differ in whether `a & 1 == 0` compares first.
_AS_IN_C = levels_of(f"|| or;&& and;|;^;&;{' '.join(_TESTS)};{_ARITHMETIC}")
_AS_IN_PYTHON = levels_of(f"|| or;&& and;{' '.join(_TESTS)};|;^;&;{_ARITHMETIC}")
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_TRUTHS = {"True": 1, "False": 0}


@lru_cache(maxsize=1024)
def readings_of(text: str) -> tuple[Node, ...]:
    """One, or two where C and Python would bracket it differently."""
    parsers = [_ConstraintParser(text, levels) for levels in (_AS_IN_C, _AS_IN_PYTHON)]
    return tuple(dict.fromkeys(shallow(text, lambda: [it.closed_by("") for it in parsers])))


class _ConstraintParser(Parser):
    def __init__(self, text: str, levels: dict[str, int]) -> None:
        super().__init__(text, conditions=True)
        self.precedence = levels

    def hint(self) -> str:
        python = "It may also have and, or, not, if and else, //, **, True, False and `in [1, 2]`."
        return f"{Parser(self.text, conditions=True).hint()} {python}"

    def choice(self) -> Node:
        node = super().choice()
        if self.takes("if"):
            return Operation("?", self.closed_by("else"), Operation(":", node, self.choice()))
        return node

    def extended(self, left: Node) -> Node:
        if self.tokens[-1] not in _TESTS:
            return super().extended(left)
        links = []
        while self.tokens[-1] in _TESTS:
            if (symbol := self.tokens.pop()) not in COMPARISONS:
                links.append(self._membership(left, is_negated=symbol == "not"))
                if self.tokens[-1] in _TESTS:
                    raise self.unexpected(self.tokens[-1])
                break
            links.append(Operation(symbol, left, left := self.chain(self.precedence[symbol] + 1)))
        return reduce(lambda both, link: Operation("&&", both, link), links)

    def _membership(self, value: Node, *, is_negated: bool) -> Node:
        if is_negated:
            self.expect("in")
        if (opener := self.tokens.pop()) not in _CLOSERS:
            raise self.unexpected(opener)
        tests: list[Node] = []
        while not self.takes(closer := _CLOSERS[opener]):
            tests.append(Operation("==", value, self.choice()))
            if self.tokens[-1] != closer:
                self.expect(",")
        return Operation("==", _any_of(tests), 0) if is_negated else _any_of(tests)

    def operand(self) -> Node:
        if self.takes("not"):
            return Operation("==", self.chain(self.precedence["and"] + 1), 0)
        node = super().operand()
        node = _TRUTHS.get(node, node) if isinstance(node, str) else node
        return Operation("**", node, self.operand()) if self.takes("**") else node


def _any_of(tests: list[Node]) -> Node:
    """In halves, so that a long list is not deep."""
    if len(tests) < 2:
        return tests[0] if tests else 0
    return Operation("||", _any_of(tests[: len(tests) // 2]), _any_of(tests[len(tests) // 2 :]))
