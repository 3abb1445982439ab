"""Stages that compute each cell of an array from other arrays. Each gives its host statements."""

from dataclasses import dataclass

EDGES = ["margin"] * 3 + ["flat margin"] * 3 + ["clamped", "clamped", "zero", "zero", "own"]
FAR_EDGES = ["periodic", "periodic", "next row"]
WIDEST_MARGIN = 3


@dataclass(frozen=True)
class Stencil:
    """A kernel `(out, in, other, t, sizes)`, which reads `other` only at its own cell."""

    name: str
    chevrons: str
    margin: int
    needs: int  # the margin inside which `in` must be defined
    reads_around: bool

    def launch(self, w, out, source, other):
        arguments = f"{out}, {source}, {other}, {w.step}, nz, ny, nx"
        w.wrote(out, self.margin)
        return f"{self.name}<<<{self.chevrons}>>>({arguments});"


def stencil(w, edges=EDGES, reach=None):
    out = w.written()
    edge = w.rng.choice(edges)
    reach = w.rng.choice([1, 1, 1, 2]) if reach is None else reach
    has_margin = "margin" in edge
    source = w.source(besides=(out,) * bool(reach), margin=WIDEST_MARGIN * has_margin)
    needs = w.margins[source]
    taps = [_offsets(w, reach) for _ in range(w.rng.randint(1, 4) if reach else 1)]
    terms = [w.space.neighbour("in", offsets, edge) for offsets in taps]
    margin = needs + reach + w.chance(0.1) if has_margin else 0
    return _map(w, "stencil" if reach else "point", out, source, terms, margin, needs, bool(reach))


def pointwise(w):
    return stencil(w, ["flat margin"], reach=0)


def increment(w):
    """A stencil of an array goes to a temporary, which is then added to that array."""
    state, space = w.updated(), w.space
    w.wrote(state)
    w.target = change = w.temporary()
    found = stencil(w)
    update = f"u[i] = {space.bounded('u[i] + 3 * change[i]')};"
    body, chevrons = space.cover(w.rng, update, w.margins[change] + w.chance(0.1))
    w.wrote(state)
    added = w.launch("add", "T* u, const T* change", body, chevrons, f"{state}, {change}")
    return f"{found}\n{added}"


def wrapping(w):
    return stencil(w, FAR_EDGES)


def permuting(w):
    """Reads far from the cell."""
    out, space = w.written(), w.space
    places = [
        space.index(space.axes[::-1]),
        f"{space.cells} - 1 - i",
        f"((int)other[i] & 255) * 23 % ({space.cells})",
        "x",
        "i - x",
        "i / 2",
        f"t % n{space.axes[0]} * {space.slab}",
    ]
    terms = [f"in[{w.rng.choice(places)}]", "in[i]"]
    return _map(w, "permute", out, w.source(besides=(out,)), terms, 0, 0, True)


def again(w):
    """An earlier kernel, on other arrays."""
    if not w.stencils:
        return stencil(w)
    kernel, out = w.rng.choice(w.stencils), w.written()
    source = w.source(besides=(out,) * kernel.reads_around, margin=kernel.needs)
    return kernel.launch(w, out, source, _other(w, kernel.margin))


def part(w):
    """An earlier kernel on the later slabs of its arrays, of which there are fewer at each step."""
    if not w.stencils:
        return stencil(w)
    kernel, out, size = w.rng.choice(w.stencils), w.updated(), f"n{w.space.axes[0]}"
    skipped = w.rng.choice(["1", w.step, f"({size} / 2)"])
    source, other = w.source(besides=(out,)), w.source(besides=(out,))
    start = f"{skipped} * {w.space.slab}"
    arguments = f"{out} + {start}, {source}{f' + {start}' * w.chance(0.6)}, {other}, {w.step}"
    sizes = "nz, ny, nx".replace(size, f"({size} - {skipped})")
    chevrons = kernel.chevrons.replace(size, f"({size} - {skipped})")
    return f"if ({skipped} < {size}) {kernel.name}<<<{chevrons}>>>({arguments}, {sizes});"


def chequered(w):
    """In place: the cells of one colour read those of the other."""
    space, array = w.space, w.updated()
    around = [space.neighbour("u", {a: d}, "margin") for a in space.axes for d in (-1, 1)]
    value = space.bounded(" + ".join(["u[i]", *w.rng.sample(around, 2)]))
    body = f"if (({' + '.join(space.axes)} + colour) % 2) u[i] = {value};"
    body, chevrons = space.cover(w.rng, body, 1)
    name = w.kernel("colour", "T* u, int colour", body)
    w.wrote(array)
    colours = w.rng.choice([["0", "1"], [w.step]])
    return "\n".join(f"{name}<<<{chevrons}>>>({array}, {c}, nz, ny, nx);" for c in colours)


def tiled(w):
    """A stencil along the flat index, through shared memory."""
    out, cells = w.written(), w.space.cells
    value = w.space.bounded("tile[own] + 3 * tile[own + 1] + 5 * tile[own + 2]")
    body = f"""__shared__ T tile[34];
int own = threadIdx.x, i = blockIdx.x * 32 + own;
tile[own + 1] = i < {cells} ? in[i] : 0;
if (own == 0) tile[0] = i > 0 ? in[i - 1] : 0;
if (own == 31) tile[33] = i + 1 < {cells} ? in[i + 1] : 0;
__syncthreads();
if (i < {cells}) out[i] = {value};"""
    arguments = f"{out}, {w.source(besides=(out,))}"
    w.wrote(out)
    return w.launch("tiled", "T* out, const T* in", body, w.space.flat_launch(32), arguments)


def structures(w):
    """Packs cells into an array of structures, streams those into another, and unpacks them."""
    space, count = w.space, w.rng.choice([2, 3, 5])
    length = f"{count} * {space.cells}"
    first, second = w.allocate("packed", length), w.allocate("moved", length)
    table = f"{w.name}_SHIFT{len(w.definitions)}"
    shifts = ", ".join(str(w.rng.randint(-1, 1)) for _ in range(count))
    w.definitions.append(f"__constant__ int {table}[{count}] = {{{shifts}}};")
    axis, each = w.rng.choice(space.axes), f"for (int q = 0; q < {count}; q++)"

    def launch(wish, body, out, source):
        body, chevrons = space.cover(w.rng, body)
        return w.launch(wish, "T* out, const T* in", body, chevrons, f"{out}, {source}")

    pack = f"{each} out[{count} * i + q] = {space.bounded('in[i] * (2 * q + 1) + q')};"
    stream = f"""{each} {{
int from = {axis} - {table}[q];
bool wall = from < 0 || from >= n{axis};
out[{count} * i + q] = wall ? in[{count} * i + {count - 1} - q]
: in[{count} * ({space.index(**{axis: "from"})}) + q];
}}"""
    lines = [launch("pack", pack, first, w.source()), launch("stream", stream, second, first)]
    # All but the first are near misses: no cell's own structure, or no constant member.
    places = [f"{count} * i + q"] * 4 + [
        f"q * {space.cells} + i",
        f"{count} * i + (q + i) % {count}",
    ]
    places += [f"min({count} * i + q + 1, {length} - 1)"]
    total = f"T sum = 0;\n{each} sum += (2 * q + 1) * in[{w.rng.choice(places)}];"
    out = w.written()
    w.wrote(out)
    return "\n".join(
        [*lines, launch("unpack", f"{total}\nout[i] = {space.bounded('sum')};", out, second)]
    )


def _offsets(w, reach):
    axes = w.space.axes if w.chance(0.3) else w.rng.choice(w.space.axes)
    return {axis: w.rng.randint(-reach, reach) for axis in axes}


def _other(w, margin):
    """It may be the array that is written, or the other one that is read."""
    return w.rng.choice(w.aliases) if w.aliases and w.chance(0.15) else w.source(margin=margin)


def _map(w, wish, out, source, terms, margin, needs, reads_around):
    space, other = w.space, _other(w, margin)
    terms = [f"{w.rng.choice([1, 3, 5, 7])} * {term}" for term in terms]
    terms += [term for term in ("other[i]", "t", space.axes[0]) if w.chance(0.35)]
    own = f"T own[4] = {{{', '.join(f'(T)({term})' for term in terms)}}};\n" * (len(terms) == 4)
    terms = [f"{2 * q + 1} * own[(x + {q}) % 4]" for q in range(4)] if own else terms
    in_place = w.margins[out] <= margin and w.chance(0.4)
    store = f"out[i] = {space.bounded(' + '.join(terms + ['out[i]'] * in_place))};"
    is_partial = w.margins[out] <= margin and w.chance(0.12)
    if is_partial:  # What it leaves alone shows through.
        store = f"if ({w.rng.choice(['(int)other[i] & 1', 'x % 3', 'i != t'])}) {store}"
    elif w.chance(0.1):
        store = f"if ({space.axes[0]} == {margin}) out[i] = t;\nelse {store}"
    body, chevrons = space.cover(w.rng, own + store, margin)
    name = w.kernel(wish, "T* out, const T* in, const T* other, int t", body)
    kernel = Stencil(name, chevrons, margin, needs, reads_around)
    if not in_place and not is_partial:
        w.stencils.append(kernel)
    return kernel.launch(w, out, source, other)
