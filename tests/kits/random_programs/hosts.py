"""Seeded host functions, made of random stages.

None races, leaves its arrays or reads what was never written, and all its numbers are whole, so
every result is exact. All have the arguments in `SIGNATURE`.
"""

import re
from dataclasses import dataclass
from random import Random

from random_programs import stages, stencils
from random_programs.space import SIZES, Space
from random_programs.writer import Writer

SIGNATURE = f"T* a, T* b, T* c, const T* w, T* record, {SIZES}, int steps"
MOST_STEPS = 9
# At most 3,600 cells: a total of numbers below 256, over two sweeps a step, is exact as a float.
RAGGED = {
    1: [[(900, 3600)]],
    2: [[(30, 75), (9, 48)], [(12, 24), (60, 150)]],
    3: [[(14, 24), (5, 8), (7, 18)], [(8, 14), (4, 6), (34, 42)]],
}

_LOCAL = [stencils.stencil] * 4 + [stencils.pointwise] * 2 + [stencils.again]
_GRIDS = [stages.edge] * 3 + [stages.probe, stages.copy, stencils.chequered, stencils.wrapping]
_SUMS = [stages.scaled] * 3 + [stencils.pointwise] * 2 + [stencils.stencil]
_OTHERS = [stencils.permuting, stencils.part, stencils.tiled, stencils.structures]
_OTHERS += [stages.pivot, stages.rows, stages.scatter]
THEMES = (_LOCAL, _LOCAL, _LOCAL + _GRIDS, _LOCAL + _GRIDS, _SUMS, _LOCAL + _OTHERS * 2)
THEMES += (_LOCAL + _GRIDS + _SUMS + _OTHERS,)


@dataclass(frozen=True)
class Sample:
    name: str
    text: str
    space: Space
    scratch: frozenset
    kinds: frozenset  # of its stages


def random_program(seed):
    rng = Random(seed)
    type = rng.choice(["unsigned", "unsigned", "int", "float", "float", "double"])
    w = Writer(rng, f"p{seed}", Space(type, rng.choice([1, 2, 2, 2, 2, 3])))
    w.margins = dict.fromkeys("wcba", 0)
    theme, scratch = rng.choice(THEMES), frozenset(name for name in "bc" if w.chance(0.4))
    if has_loop := w.chance(0.75):
        lines = [*_stages(w, theme, int(w.chance(0.25))), *_loop(w, theme)]
    else:
        lines = _stages(w, theme, rng.randint(1, 4))
    if not has_loop or w.chance(0.25):
        w.target = "now" if w.aliases else "a"
        lines += _stages(w, [stencils.pointwise, stencils.stencil], 1)
    before, after = _allocations(w.allocations)
    body = "\n".join(["T seen = 0;", *before, *lines, *after])
    text = "\n\n".join([*w.definitions, f"void {w.name}({SIGNATURE}) {{\n{body}\n}}"])
    text = _indented(re.sub(r"\bT\b", type, text))
    includes = "#include <utility>\n" * ("std::" in text)
    return Sample(w.name, f"{includes}{text}\n", w.space, scratch, frozenset(w.kinds))


def random_sizes(space, rng, kind, wider=0):
    """`kind` is "tiny", or "ragged" for enough rows to make several bands and tiles.

    Tiny rows are `wider` by so many cells.
    """
    tiny = [(1, 7)] * (space.rank - 1) + [(1 + wider, 7 + wider)]
    ranges = rng.choice(RAGGED[space.rank]) if kind == "ragged" else tiny
    sizes = {f"n{axis}": rng.randint(*ends) for axis, ends in zip(space.axes, ranges, strict=True)}
    steps = rng.randint(3, MOST_STEPS) if kind == "ragged" else rng.randint(0, 5)
    return {"nz": 1, "ny": 1, **sizes, "steps": steps}


def _stages(w, theme, count):
    lines = []
    for _ in range(count):
        stage = w.rng.choice(theme)
        w.kinds.add(stage.__name__)
        if w.target or not w.chance(0.12):
            lines.append(stage(w))
            continue
        test = w.rng.choice([f"{w.step} % 2", f"{w.step} % 3 == 1", f"{w.step} > 0", "nx > 20"])
        margins = dict(w.margins)
        lines.append(f"if ({test}) {{\n{stage(w)}\n}}")
        w.margins = margins
    return lines


def _loop(w, theme):
    rng = w.rng
    before, opening, closing, after = rng.choice(_TURNS)(w)
    target, w.target, earlier = w.target, None, set(w.allocations)
    margins, totals, w.step = dict(w.margins), list(w.totals), "t"
    if target and w.chance(0.45):  # The plainest solvers are what rewrites apply to.
        w.target = target
        body = _stages(w, [stencils.stencil], 1) + _stages(w, [stages.edge], rng.choice([0, 0, 1]))
    else:
        body = _stages(w, theme, rng.randint(0, 2))
        w.target = target
        body += _stages(w, [stencils.stencil if target else stencils.increment], 1)
        body += _stages(w, theme, rng.randint(0, 1))
    if w.chance(0.6 if theme is _SUMS else 0.05):
        closing += _stages(w, [stages.convergence], 1)
    if w.chance(0.08):
        body[0] = f"for (int sweep = 0; sweep < 2; sweep++) {{\n{body[0]}\n}}"
    if w.chance(0.35):  # Each step allocates its own temporaries.
        own = [name for name in w.allocations if name not in earlier and "total" not in name]
        allocations, frees = _allocations({name: w.allocations.pop(name) for name in own})
        opening, closing = opening + allocations, closing + frees
    text = "\n".join([*opening, *body, *closing])
    forms = ["for (int t = 0; t < steps; t++) {{\n{}\n}}"] * 5 + [
        "for (int t = 1; t <= steps; ++t) {{\n{}\n}}",
        "for (int t = steps - 1; t >= 0; t--) {{\n{}\n}}",
        "for (int t = 0; t < steps; t += 2) {{\n{}\n}}",
        "int t = 0;\nwhile (t < steps) {{\n{}\nt++;\n}}",
        "int t = 0;\ndo {{\n{}\n}} while (++t < steps);",
    ]
    # There may have been no step. What a step wrote last stays the likeliest to be read.
    w.margins = {name: margins[name] for name in w.margins if name in margins}
    w.totals, w.step = totals, "steps"
    return [*before, rng.choice(forms).format(text), *after]


def _in_place(w):
    return [], [], [], []


def _copying_back(w):
    """The whole result, or its interior. Boundary conditions may follow the copy."""
    w.target = "b"
    w.wrote("a")
    closing = [stages.copying(w, "a", "b", w.rng.choice([0, 0, 1, 1, 2]))]
    w.step = "t"
    closing += [stages.edge(w)] if w.chance(0.3) else []
    return [], [], closing, []


def _swapping(w):
    """What stands before the loop, at the start and the end of its body, and after it."""
    style = w.rng.choice(["swap", "swap", "by hand", "parity", "table", "three", "own"])
    w.kinds.add(style)
    if style == "own":
        w.target = "b"
        w.wrote("a")
        return [], [], ["std::swap(a, b);"], []
    arrays = {"now": "a", "next": "b", **({"old": "c"} if style == "three" else {})}
    before = []
    if w.chance(0.3):
        arrays["next"] = spare = w.temporary()
        before.append(f"cudaMemcpy({spare}, a, {w.space.bytes}, cudaMemcpyDeviceToDevice);")
    for pointer, array in reversed(arrays.items()):
        del w.margins[array]
        w.margins[pointer] = 0
    w.aliases, w.target, spare = list(arrays.values()), "next", arrays["next"]
    before.append(f"T {', '.join(f'*{pointer} = {array}' for pointer, array in arrays.items())};")
    before += [f"T* both[2] = {{a, {spare}}};"] * (style == "table")
    opening, closing = {
        "swap": ("", "std::swap(now, next);"),
        "by hand": ("", "T* kept = now;\nnow = next;\nnext = kept;"),
        "three": ("", "T* kept = old;\nold = now;\nnow = next;\nnext = kept;"),
        "parity": (f"now = t % 2 ? {spare} : a;\nnext = t % 2 ? a : {spare};", ""),
        "table": ("now = both[t & 1];\nnext = both[1 - (t & 1)];", ""),
    }[style]
    back = f"if (now != a) cudaMemcpy(a, now, {w.space.bytes}, cudaMemcpyDeviceToDevice);"
    return before, [opening], [closing], [back] * w.chance(0.7)


_TURNS = [_in_place] * 2 + [_swapping] * 5 + [_copying_back] * 3


def _allocations(counts):
    before = []
    for name, count in counts.items():
        before.append(f"T* {name};\ncudaMalloc(&{name}, sizeof(T) * {count});")
        before += [f"cudaMemset({name}, 0, sizeof(T) * {count});"] * name.startswith("total")
    return before, [f"cudaFree({name});" for name in counts]


def _indented(text):
    depth, lines = 0, []
    for line in filter(None, text.splitlines()):
        depth -= line.startswith("}")
        lines.append("    " * depth + line)
        depth += line.endswith("{")
    return "\n".join(lines)
