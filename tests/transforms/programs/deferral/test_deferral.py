from functools import cache

import pytest
from rewritten import Programs, sites
from tilewright.analysis.programs.trace import trace_of
from tilewright.schedule.steps.rewrites import DeferUpdates, offers_for
from tilewright.transforms.errors import Illegal

DEPTH = 4
ARGUMENTS = "float* a, float* b, float* out, int n, int w, int k"
X, Y = (f"(int)(blockIdx.{it} * blockDim.{it} + threadIdx.{it})" for it in "xy")
SHRINKING = "(n - k + 6) / 8", "dim3((n - k + 6) / 8, (n - k + 2) / 4)"
WHOLE = "(n + 7) / 8", "dim3((n + 7) / 8, (n + 3) / 4)"
ROUNDED = "ceil((n - k - 1) / 8.0)", "dim3(ceil((n - k - 1) / 8.0), ceilf((float)(n - 1 - k) / 4))"
CARRIED = "n / 8 + (n % 8 ? 1 : 0)", "dim3(n / 8 + (n % 8 != 0), n / 4 + !(n % 4 ? 0 : 1))"
LOOP = "for (int k = 0; k < n - 1; k++)"
DIVIDE = f"int i = k + 1 + {X}; if (i < n) a[i * w + k] /= a[k * w + k];"
TRAILING = f"int j = k + 1 + {X}, i = k + 1 + {Y}; if (i >= n || j >= n) return;"
SUBTRACT = "a[i * w + j] -= a[i * w + k] * a[k * w + j];"
EVERY = f"int j = {X}, i = {Y}; if (i >= n || j >= n) return;"


def program(first=DIVIDE, update=TRAILING + SUBTRACT, grids=SHRINKING, loop=LOOP, host=""):
    return f"""
    __global__ void first({ARGUMENTS}) {{ {first} }}
    __global__ void update({ARGUMENTS}) {{ {update} }}
    void run(float* a, float* b, float* out, float* work, int h, int w, int steps) {{
        int n = h;
        {loop} {{
            first<<<{grids[0]}, 8>>>(a, b, out, n, w, k);
            {host}
            update<<<{grids[1]}, dim3(8, 4)>>>(a, b, out, n, w, k);
        }}
    }}"""


LEGAL = {
    "lu": program(),
    "gauss": program(  # with x down the rows, a matrix of multipliers and a right-hand side
        f"int i = {X}; if (i >= n - 1 - k) return;"
        "*(b + w * (i + k + 1) + k) = *(a + w * (i + k + 1) + k) / *(a + w * k + k);",
        f"int x = {X}, y = {Y}; if (x + 0u >= n - 1 - k) return; if (y + 0u >= n - k) return;"
        "a[w * (x + 1 + k) + (y + k)] -= b[w * (x + 1 + k) + k] * a[w * k + (y + k)];"
        "if (y == 0) out[x + 1 + k] -= b[w * (x + 1 + k) + (y + k)] * out[k];",
        CARRIED,
    ),
    "guarded": program(
        f"int j = {X}; if (j > k && j < n) a[k * w + j] /= a[k * w + k];",
        f"{EVERY} if (i > k && j > k) {SUBTRACT}",
        WHOLE,
    ),
    "triangle": program(
        update=f"{TRAILING} if (j <= i) a[i * w + j] -= a[i * w + k] * a[j * w + k];",
        grids=ROUNDED,
    ),
    "backwards": program(
        "",
        f"{EVERY} if (i < k && j < k) a[i * w + j] -= a[i * w + k] / a[k * w + k] * a[k * w + j];",
        WHOLE,
        "for (int k = n - 1; k > 0; k--)",
    ),
    "overwritten_vector": program(
        f"int i = {X}; if (i < n) out[i] = 0.5f * out[i] + k;",
        f"{EVERY} a[i * w + j] += out[i] * out[j] + b[k] * b[i * w + j];",
        WHOLE,
    ),
    "shortest_paths": program(
        f"int i = {X}; if (i < n && k == 0) b[i] = 0;",
        f"{EVERY} float way = a[i * w + k] + a[k * w + j] - 1.5f;"
        "if (i != k && j != k && way < a[i * w + j]) a[i * w + j] = way;",
        WHOLE,
    ),
}
ILLEGAL = {
    "swaps_rows": (
        program(
            f"int j = {X}, p = k + (int)out[k]; if (j >= n) return;"
            "float kept = a[k * w + j]; a[k * w + j] = a[p * w + j]; a[p * w + j] = kept;",
            grids=WHOLE,
        ),
        r"`first` may read elements of `a` \(line \d+\) between their updates",
    ),
    "sums_rows": (
        program(f"int i = k + {X}; if (i < n) for (int j = k; j < n; j++) b[i] += a[i * w + j];"),
        "`first` may read elements of `a`",
    ),
    "host_reads": (
        program(host="float last; cudaMemcpy(&last, a + w + k, 4, cudaMemcpyDeviceToHost);"
                     "cudaMemcpy(out, &last, 4, cudaMemcpyHostToDevice);"),
        "the host uses `a`",
    ),
    "whole_input_changes": (
        program(
            f"int i = {X}; if (i < n) b[i * w + k] += 1;",
            f"{EVERY} a[i * w + j] += k * b[i * w + j];",
            WHOLE,
        ),
        "reads `b`, which the loop writes",
    ),
    "data_decide_the_reads": (
        program(update=f"{TRAILING} if (b[i] > 1.5f) {SUBTRACT}"),
        "data decide",
    ),
}  # fmt: skip


@cache
def _programs():
    programs = Programs({})
    texts = LEGAL | {name: text for name, (text, _) in ILLEGAL.items()}
    programs.texts = {name: f"namespace {name} {{{text}}}\n" for name, text in texts.items()}
    return programs


def get(name, **scalars):
    return _programs().get(name, relaxed=False, **{"h": 19, "w": 21} | scalars)


@pytest.mark.parametrize("name", LEGAL)
def test_results_are_the_same_to_the_bit(name):
    program, step = get(name), DeferUpdates("update", DEPTH)
    launched = [it.site for it in trace_of(program.after(step), program.problem.scalars).events]
    assert 0 < launched.count("first") + launched.count("first_rest") < DEPTH
    assert sum(site.startswith("update_core") for site in launched) >= 4
    program.assert_agrees([step], *({"h": n, "w": n} for n in (1, 2, 4, 5, 6, 9)))


def test_rows_that_overlap_take_the_trips_as_written():
    after = get("lu").after(DeferUpdates("update", DEPTH))
    launched = {it.site for it in trace_of(after, {"h": 19, "w": 18, "steps": 0}).events}
    assert launched == {"first", "update"}


@pytest.mark.parametrize("name", ILLEGAL)
def test_a_near_miss_is_refused(name):
    with pytest.raises(Illegal, match=ILLEGAL[name][1]):
        get(name).after(DeferUpdates("update", DEPTH))


def test_it_is_offered_once():
    program = get("lu", h=200, w=200)
    (offer,) = offers_for(program.after(), program.problem).legal
    assert "update_core" in sites(offer.program)
    again = offers_for(offer.program, program.problem).legal
    assert not any(isinstance(it.step, DeferUpdates) for it in again)
