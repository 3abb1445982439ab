"""Closes up a text from which much was taken. Errors still name the lines of the user's files."""

import re

_LINE = re.compile(r'#line (\d+) (".*")')
_LONGEST_GAP = 2  # lines


def line_directive(line: int, file: str) -> str:
    quoted = re.sub(r'["\\\n]', "_", file)
    return f'#line {line} "{quoted}"\n'


def closed_up(text: str) -> str:
    """It also joins the pieces into which the preprocessor cut a line."""
    lines: list[str] = []
    file, number, last = "", 1, ("", 0)
    for line in text.split("\n"):
        if marker := _LINE.fullmatch(line):
            number, file = int(marker[1]), '"' + marker[2][1:].rpartition("/")[2]
            continue
        if line := line.rstrip():
            gap = number - last[1] - 1 if file == last[0] else _LONGEST_GAP + 1
            if gap == -1 and not any(it.lstrip().startswith("#") for it in (line, lines[-1])):
                lines[-1] += f" {line.lstrip()}"
            elif 0 <= gap <= _LONGEST_GAP:
                lines += [*[""] * gap, line]
            else:
                lines += [f"#line {number} {file}", line]
            last = file, number
        number += 1
    return "\n".join(lines) + "\n"
