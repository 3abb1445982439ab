"""Reads the commands of a Makefile as a plain `make` would expand them.

A variable that is not set is empty. A function such as `$(shell ...)` has an unknown value.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tilewright.diagnostics import ConfigError
from tilewright.drafting.flags.options import UNKNOWN, Flags, Offer, flags_in, text_of, words_of
from tilewright.drafting.flags.project import shown

NAMES = ("GNUmakefile", "makefile", "Makefile")

_LINE = re.compile(r"(?:\\\n|.)*\n?")
_COMMENT = re.compile(r"(?<!\\)#.*")
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([^\s:=?+!]+)\s*(:{0,3}|[?+!])=\s*(.*)")
_CONDITION = re.compile(r"(else\b\s*)?(?:(ifn?eq|ifn?def)\b\s*(.*))?|endif")
_REFERENCE = re.compile(r"\$[({]|\$.|[(){}]")
_FLAG = re.compile(r"-[DI]\s*([^\s=]+)")
_FLAGS_VARIABLE = re.compile(r"(?!LD|F[C9]?0?FLAGS)\w*FLAGS|DEFINES|DEFS|INC(LUDES?)?")
_SOURCE = re.compile(r"([\w+-]+)\.(?:cu|c|cc|cpp|cxx|hip)\b")
_GPU_COMPILER = re.compile(r"\b(nvcc|hipcc)\b")
_DEPTH = 16  # of includes, and of variables within variables
_LONGEST = 100_000  # characters of a value, which may double at each line
_MOST_FILES = 64


@dataclass
class _Rule:
    head: str  # its targets and prerequisites
    commands: list[str] = field(default_factory=list)


class Makefile:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._variables = {"CURDIR": str(file.parent), "PWD": str(file.parent)}
        self._expansions: dict[str, str] = {}  # since the last assignment
        self._rules: list[_Rule] = []
        self._places: dict[str, str] = {}  # of each macro and folder
        self._files: set[Path] = set()
        self._read(file)
        self._commands = [
            (rule.head, command, flags)
            for rule in self._rules
            for command in map(self._expanded, rule.commands)
            if (flags := self._flags(command.lstrip("@-+"))) != Flags()
        ]
        names = sorted(filter(_FLAGS_VARIABLE.fullmatch, self._variables), key=_is_for_gpu)
        self._of_variables = self._flags(" ".join(map(self._value, names)))

    def offer(self, source: Path) -> Offer:
        """The usual flags are those of the command that most likely compiles the source."""
        own, general = [], []
        for head, command, flags in self._commands:
            named = _SOURCE.findall(f"{head} {command}")
            is_for_gpu = _GPU_COMPILER.search(command) or source.suffix in head
            if source.stem in named or f"{source.stem}.o" in head.split():
                own.append(flags)
            elif not named:
                general.append((not is_for_gpu, flags))
        general.sort(key=lambda it: it[0])
        usual, *others = [*own, *(flags for _, flags in general), self._of_variables]
        return Offer(usual, tuple(others))

    def _flags(self, command: str) -> Flags:
        def origin_of(flag: str) -> str:
            return self._places.get(flag, str(shown(self._file)))

        # `-DN=$(N)` with no `N` waits for the user's value.
        words = (re.sub(r"^-D\w+=$", rf"\g<0>{UNKNOWN}", it) for it in words_of(command))
        with suppress(ConfigError):  # a file of options that the build would write
            return flags_in(list(words), self._file.parent, origin_of)
        return Flags()

    def _read(self, file: Path) -> None:
        if file in self._files or len(self._files) > _MOST_FILES or not os.path.isfile(file):  # noqa: PTH113
            return
        self._files.add(file)
        name, rule = shown(file), None
        for number, whole in self._taken_lines(text_of(file)):
            line = re.sub(r"\\\n\s*", " ", whole).strip()
            code = _COMMENT.sub("", line).replace("\\#", "#").strip()
            for offset, part in enumerate(whole.split("\n") if code else ()):
                for flag in _FLAG.findall(_COMMENT.sub("", part)):
                    self._places.setdefault(flag, f"{name}:{number + offset}")
            if whole.startswith("\t") and rule:
                rule.commands.append(code)
            elif code:
                rule = self._statement(code)

    def _taken_lines(self, text: str) -> Iterator[tuple[int, str]]:
        states: list[str] = []  # for each open `if`: "taken", "waiting" or "done"
        number, is_in_define = 1, False
        for found in _LINE.finditer(text):
            code = _COMMENT.sub("", found[0].replace("\\\n", " ")).strip()
            is_on = not states or states[-1] == "taken"
            if is_in_define or re.match(r"((export|override)\s+)?define\s", code):
                is_in_define = code != "endef"
            elif code == "endif":
                del states[-1:]
            elif code and (condition := _CONDITION.fullmatch(code)):
                is_else, test, operands = condition.groups()
                if not is_else:
                    states.append("waiting" if is_on else "done")
                if states and states[-1] != "waiting":
                    states[-1] = "done"
                elif states and (not test or self._holds(test, operands)):
                    states[-1] = "taken"
            elif is_on:
                yield number, found[0]
            number += found[0].count("\n")

    def _holds(self, test: str, operands: str) -> bool:
        text = self._expanded(operands).strip()
        if test.endswith("def"):
            return bool(self._variables.get(text)) == (test == "ifdef")
        left, right, *_ = [*(text[1:-1].split(",") if text[:1] == "(" else words_of(text)), "", ""]
        return (left.strip() == right.strip()) == (test == "ifeq")

    def _statement(self, code: str) -> _Rule | None:
        """Returns the rule that it starts."""
        if assignment := _ASSIGNMENT.fullmatch(code):
            self._assign(*assignment.groups())
        elif included := re.fullmatch(r"[-s]?include\s+(.*)", code):
            for name in self._expanded(included[1]).split():
                self._read(self._file.parent / name)
        elif ":" in code:
            head, _, command = code.partition(";")
            targets, _, rest = head.partition(":")
            if own := _ASSIGNMENT.fullmatch(rest.strip()):  # a variable of these targets alone
                head, command = targets, f"cc {f'$({own[1]})' * (own[2] == '+')} {own[3]}"
            self._rules.append(_Rule(self._expanded(head).replace(":", " "), [command]))
            return self._rules[-1]
        return None

    def _assign(self, name: str, kind: str, value: str) -> None:
        name = self._expanded(name)
        if kind == "?" and name in self._variables:
            return
        if kind == "+":
            value = f"{self._variables.get(name, '')} {value}".strip()
        elif kind.startswith(":"):
            value = self._expanded(value).replace("$", "$$")
        self._variables[name] = UNKNOWN if kind == "!" else value
        self._expansions.clear()

    def _value(self, name: str, depth: int = _DEPTH) -> str:
        if name not in self._expansions:
            self._expansions[name] = UNKNOWN  # if it refers to itself
            text = self._variables.get(name, "")
            self._expansions[name] = self._expanded(text, depth - 1) if depth else UNKNOWN
        return self._expansions[name]

    def _expanded(self, text: str, depth: int = _DEPTH) -> str:
        levels: list[tuple[str, list[str]]] = [("", [])]  # each open bracket, and the text in it
        passed = 0
        for mark in _REFERENCE.finditer(text):
            levels[-1][1].append(text[passed : mark.start()])
            passed = mark.end()
            if mark[0] in ("$(", "${") or (mark[0] in "({" and len(levels) > 1):
                levels.append((mark[0], []))
            elif mark[0] in ")}" and len(levels) > 1:
                opening, parts = levels.pop()
                inside = "".join(parts)
                is_reference = opening[0] == "$"
                value = self._called(inside, depth) if is_reference else opening + inside + mark[0]
                levels[-1][1].append(value)
            elif mark[0][0] == "$":
                levels[-1][1].append("$" if mark[0] == "$$" else self._value(mark[0][1], depth))
            else:
                levels[-1][1].append(mark[0])
        parts = [*levels[0][1], text[passed:]]
        return "".join(parts) if sum(map(len, parts)) <= _LONGEST else UNKNOWN

    def _called(self, reference: str, depth: int) -> str:
        function, _, arguments = reference.partition(" ")
        if function in ("strip", "abspath", "realpath"):
            return arguments.strip()
        if function == "addprefix":
            prefix, _, names = arguments.partition(",")
            return " ".join(prefix.strip() + name for name in names.split())
        return UNKNOWN if arguments or ":" in reference else self._value(reference, depth)


def _is_for_gpu(variable: str) -> bool:
    return bool(re.search("NV|CU|HIP", variable))
