"""Stages other than stencils: edges, copies and reductions. Each gives its host statements."""

from random_programs.space import THREAD

FLAT = f"int i = {THREAD.format('x')};"


def edge(w):
    """Two opposite faces take values from further in, or from the other side."""
    space, array = w.space, w.updated()
    axis = w.rng.choice(space.axes)
    others = [a for a in space.axes[::-1] if a != axis]
    count = " * ".join(f"n{a}" for a in others) or "1"
    places = "".join(f"int {a} = i;" for a in others)
    if len(others) == 2:
        places = "int {0} = i % n{0}, {1} = i / n{0};".format(*others)
    low, high = (f"u[{space.index(**{axis: at})}]" for at in ("0", f"n{axis} - 1"))
    inner = [f"u[{space.index(**{axis: at})}]" for at in ("1", f"n{axis} - 2")]
    values = w.rng.choice([inner, inner, inner[::-1], ["t", "7"]])
    body = f"{FLAT}\nif (i >= {count} || n{axis} < 3) return;\n{places}\n"
    body += f"{low} = {values[0]};\n{high} = {values[1]};"
    chevrons = space.flat_launch(32, count)
    return w.launch("edge", "T* u, int t", body, chevrons, f"{array}, {w.step}")


def probe(w):
    """One thread changes a cell and records another."""
    cells = w.space.cells
    at = w.rng.choice([f"{cells} / 2", "0", f"{cells} - 1", f"{w.step} * 37 % ({cells})"])
    body = f"u[at] = {w.space.bounded('u[at] + 2 * t + 1')};\nrecord[t] = u[at > 0 ? at - 1 : 0];"
    arguments = f"{w.updated()}, record, {w.step}, {at}"
    return w.launch("probe", "T* u, T* record, int t, int at", body, "1, 1", arguments)


def pivot(w):
    """The slabs after the step's own are updated from it, as in an elimination."""
    space, lead = w.space, w.space.axes[0]
    value = space.bounded(f"u[i] + 3 * u[{space.index(**{lead: 'k'})}]")
    body, chevrons = space.cover(w.rng, f"if ({lead} > k) u[i] = {value};")
    return w.launch("pivot", "T* u, int k", body, chevrons, f"{w.updated()}, {w.step}")


def rows(w):
    """A thread for each row, which needs the row's sum, or runs along it."""
    space, array = w.space, w.updated()
    count = " * ".join(f"n{axis}" for axis in space.axes[:-1]) or "1"
    each = "for (int x = 0; x < nx; x++)"
    passes = [
        f"{each} sum += row[x];\n{each} row[x] = {space.bounded('row[x] + sum')};",
        f"{each} row[x] = sum = {space.bounded('3 * sum + row[x]')};",
    ]
    body = (
        f"{FLAT}\nif (i >= {count}) return;\nT *row = u + i * nx, sum = 0;\n{w.rng.choice(passes)}"
    )
    w.wrote(array)
    return w.launch("rows", "T* u", body, space.flat_launch(32, count), array)


def copy(w):
    out, space = w.written(), w.space
    source = w.source(besides=(out,))
    if not w.margins[out] and w.chance(0.3):
        start = w.rng.choice([f"{space.cells} / 2", space.slab])
        size = f"sizeof(T) * ({space.cells} - {start})"
        out, source = w.rng.choice([(f"{out} + {start}", source), (out, f"{source} + {start}")])
        return f"cudaMemcpy({out}, {source}, {size}, cudaMemcpyDeviceToDevice);"
    w.wrote(out)
    return copying(w, out, source)


def copying(w, out, source, margin=0):
    if not margin and w.chance(0.6):
        return f"cudaMemcpy({out}, {source}, {w.space.bytes}, cudaMemcpyDeviceToDevice);"
    body, chevrons = w.space.cover(w.rng, "out[i] = in[i];", margin)
    return w.launch("copy", "T* out, const T* in", body, chevrons, f"{out}, {source}")


def scatter(w):
    """Clears an array, and then adds to it in places that other threads add to as well."""
    out, space = w.written(), w.space
    source = w.source(besides=(out,))
    place = w.rng.choice(["i / 2", "x", f"((int)in[i] & 255) % ({space.cells})"])
    body, chevrons = space.cover(w.rng, f"atomicAdd(&out[{place}], in[i]);")
    added = w.launch("scatter", "T* out, const T* in", body, chevrons, f"{out}, {source}")
    body, chevrons = space.cover(w.rng, f"u[i] = {space.bounded('u[i]')};")
    bounded = w.launch("bound", "T* u", body, chevrons, out) * (space.type != "unsigned")
    w.wrote(out)
    return f"cudaMemset({out}, 0, {space.bytes});\n{added}\n{bounded}"


def reduction(w):
    """A sum or a maximum in a number on the device, which may go on growing from step to step."""
    space, each_step = w.space, w.chance(0.3)
    name = w.allocate("total", "(steps + 1)" if each_step else "1")
    total = f"{name} + {w.step}" if each_step else name
    term = w.rng.choice(["in[i]", space.bounded("in[i] * other[i]")])
    own = f"{FLAT}\nT own = i < {space.cells} ? {term} : 0;"
    tree = f"""__shared__ T part[64];
{own}
part[threadIdx.x] = own;
__syncthreads();
for (int half = 32; half > 0; half >>= 1) {{
if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
__syncthreads();
}}
if (threadIdx.x == 0) atomicAdd(total, part[0]);"""
    shuffles = f"""{own}
for (int by = 16; by > 0; by /= 2) own += __shfl_down_sync(0xffffffff, own, by);
if (threadIdx.x % 32 == 0) atomicAdd(total, own);"""
    atomic = "atomicMax" if space.type in ("int", "unsigned") and w.chance(0.3) else "atomicAdd"
    plain = space.cover(w.rng, f"{atomic}(total, {term});", int(w.chance(0.3)))
    body, chevrons = w.rng.choice(
        [plain, (w.rng.choice([tree, tree, shuffles]), space.flat_launch(64))]
    )
    arguments = f"{total}, {w.source()}, {w.source()}"
    launch = w.launch("reduce", "T* total, const T* in, const T* other", body, chevrons, arguments)
    w.totals.append(total)
    return f"cudaMemset({total}, 0, sizeof(T));\n" * (not each_step and w.chance(0.8)) + launch


def scaled(w):
    """Uses a total, which it reads on the device or is given by the host."""
    lines = [] if w.totals and w.chance(0.5) else [reduction(w)]
    total, array, space = w.totals[-1], w.updated(), w.space
    parameter, value = "const T* total", "*total"
    if w.chance(0.3):
        lines.append(f"cudaMemcpy(&seen, {total}, sizeof(T), cudaMemcpyDeviceToHost);")
        parameter, value, total = "T total", "total", "seen"
    value = space.bounded(f"u[i] + {value} + 3 * in[i]")
    body, chevrons = space.cover(w.rng, f"u[i] = {value};")
    arguments = f"{array}, {w.source()}, {total}"
    w.wrote(array)
    launch = w.launch("scale", f"T* u, const T* in, {parameter}", body, chevrons, arguments)
    return "\n".join([*lines, launch])


def convergence(w):
    """Leaves the loop by a total that the host has read."""
    summed = reduction(w)
    read = f"cudaMemcpy(&seen, {w.totals[-1]}, sizeof(T), cudaMemcpyDeviceToHost);"
    test = f"{read}\nif ((int)seen % 5 == 1) break;"
    return f"{summed}\n" + (f"if (t % 3 == 2) {{\n{test}\n}}" if w.chance(0.3) else test)
