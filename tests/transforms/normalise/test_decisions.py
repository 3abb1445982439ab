import pytest
from small_kernels import Small, in_blocks
from tilewright.backends import describe_target
from tilewright.backends.emitting import emit_recipe
from tilewright.schedule.steps.common import Specialise, Vectorise
from tilewright.transforms.normalise.decisions import cut_long_decisions

LINKS = range(1, 25)
CHAINS = {
    "and": f"if (i > 1 && {' && '.join(f'a[i + {k} - 3] < 97' for k in LINKS)}) out[i] = 1;",
    "choice": f"out[i] = 1 + ({''.join(f'a[i + {k}] > 93 ? a[{k}] : ' for k in LINKS)} 0);",
    "loop": f"""int k = 0;
        while (k < 9 && ({" || ".join(f"a[i + k + {k}] > 95" for k in LINKS)})) {{
            if (a[k++] & 1) continue;
            out[i] += k;
        }}""",
}


@pytest.mark.parametrize("body", CHAINS.values(), ids=CHAINS)
def test_a_long_chain_vectorises_to_code_of_a_modest_size(body):
    small, steps = Small(body), (*in_blocks(4), Vectorise("i", 4))
    emitted = emit_recipe(small.problem, (Specialise(), *steps), describe_target("cpu", 2))
    assert len(emitted.source) < 50_000
    small.assert_agrees(*in_blocks(4))


def test_a_short_chain_stays_an_expression():
    kernel = Small("out[i] = a[i] > 1 && a[i + 1] > 2 ? a[0] : 0;").problem.kernel
    assert cut_long_decisions(kernel) == kernel
