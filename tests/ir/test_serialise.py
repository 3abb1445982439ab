from dataclasses import replace

from kernels import parse_text
from tilewright.ir import Binding, Cast, Const, For, Scalar, Var, Vector
from tilewright.ir.serialise import NodeRow, kernel_from_rows, kernel_to_rows
from tilewright.ir.walk import statements
from tilewright.records.tables import read_table, write_table

KERNEL = """
__constant__ float table[3] = {-0.0f, INFINITY, 0.1f};
__global__ void k(const float4* in, unsigned long long* out, double scale) {
    extern __shared__ float s[];
    for (int i = threadIdx.x; ; i++) {
        if (!(i < 9)) break; else s[i] = i & 1 ? table[i % 3] : fmaf(in[i].w, scale, NAN);
        __syncthreads();
        out[1] = atomicCAS(out, 18446744073709551615ull, 1ull);
    }
}
"""


def test_a_kernel_survives_a_table(tmp_path):
    kernel = parse_text(KERNEL)
    write_table(tmp_path / "ir.parquet", NodeRow, kernel_to_rows(kernel), {})
    back = kernel_from_rows(read_table(tmp_path / "ir.parquet", NodeRow))
    assert repr(back) == repr(kernel)  # which, unlike ==, matches NaN and tells -0.0 from 0.0
    assert [s.position for s in statements(back.body)] == [
        s.position for s in statements(kernel.body)
    ]


def test_nodes_that_only_transforms_make():
    count = Cast(Const(4, Scalar.I32), Vector(Scalar.I64))
    loop = For(Var("i", Scalar.I32), count, (), Binding.BLOCKS, unroll=2)
    kernel = replace(parse_text("__global__ void k() {}"), body=(loop,))
    assert kernel_from_rows(reversed(kernel_to_rows(kernel))) == kernel
