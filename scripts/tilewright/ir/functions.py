"""The built-in functions of the IR. One row here gives a function to every target."""

from dataclasses import dataclass
from itertools import product

from tilewright.ir.convention import FETCHES


@dataclass(frozen=True)
class Function:
    """Arguments share one type. So does the result, unless the row says otherwise."""

    arity: int
    libm: str = ""  # the C library's name for doubles; if empty, the CPU header defines it
    cuda: str = ""  # CUDA's name, where it has no overload under the IR's name; {} is f or d
    cost: int = 1  # roughly, in multiply-adds
    simd: bool = False  # the SIMD header has `libm` for vectors; if not, lanes take turns


_SIMD = {
    *("fabs", "sqrt", "fmin", "fmax", "floor", "ceil", "trunc", "rint", "round", "copysign"),
    *("asin", "acos", "atan2", "sinh", "cosh", "asinh", "acosh", "atanh"),
    *("expm1", "log1p", "cbrt", "hypot", "erfc"),
    *("exp", "log", "sin", "cos", "pow", "exp2", "log2", "log10", "tan", "tanh", "atan", "erf"),
}


def _libm(arity: int, cost: int, names: str) -> dict[str, Function]:
    return {name: Function(arity, name, cost=cost, simd=name in _SIMD) for name in names.split()}


# Operators that round their own result, and that nothing may fuse with another or regroup.
ROUNDED_OPERATORS = {"+": "add_rn", "-": "sub_rn", "*": "mul_rn", "/": "div_rn"}

_SPECIAL = {
    **dict.fromkeys(("sinpi", "cospi", "normcdf", "rcbrt", "erfcx"), Function(1, cost=20)),
    **dict.fromkeys(("erfinv", "erfcinv", "normcdfinv"), Function(1, cost=40)),
    **{f"{r}norm{n}d": Function(n, cost=15) for r in ("", "r") for n in (3, 4)},
    "rhypot": Function(2, cost=15),
}

# Only in `Kernel.on_gpu`, and under CUDA's names. A fetch takes the number of a texture in
# `Kernel.gpu_arrays`, the number of a texel's component, and then the coordinates.
GPU_FUNCTIONS = {
    "__fdividef": Function(2, cost=5),
    "__saturatef": Function(1),
    **dict.fromkeys(("__exp10f", "__log10f"), Function(1, cost=4)),
    "__tanf": Function(1, cost=12),
    **dict.fromkeys(("__brev", "__brevll", "__tanhf"), Function(1, cost=2)),
    **dict.fromkeys(("__byte_perm", "__dp4a", "__dp2a_lo", "__dp2a_hi"), Function(3)),
    **{f"__funnelshift_{kind}": Function(3) for kind in ("l", "r", "lc", "rc")},
    **{f"{name}{f}": row for name, row in _SPECIAL.items() for f in ("", "f")},
    **{
        f"__{type}{name}_r{mode}": Function(2, cost=8 if name == "div" else 1)
        for type, name, mode in product("fd", ("add", "sub", "mul", "div"), "udz")
    },
    **{f"__fmaf_r{mode}": Function(3) for mode in "udz"},
    **{name: Function(2 + len(axes), cost=8) for name, axes in FETCHES.items()},
}

FUNCTIONS: dict[str, Function] = {
    **GPU_FUNCTIONS,
    **_libm(1, 1, "fabs floor ceil trunc rint round"),
    **_libm(1, 10, "logb"),
    **_libm(1, 8, "sqrt"),
    **_libm(1, 20, "exp exp2 expm1 log log2 log10 log1p cbrt erf erfc lgamma tgamma"),
    **_libm(1, 20, "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"),
    **_libm(2, 2, "fmin fmax fdim copysign"),
    **_libm(2, 40, "pow atan2 hypot fmod remainder nextafter"),
    **_libm(3, 1, "fma"),
    "rsqrt": Function(1, cost=5),
    **{
        name: Function(2, cuda=f"__{{}}{name}", cost=8 if op == "/" else 1)
        for op, name in ROUNDED_OPERATORS.items()
    },
    "sqrt_rn": Function(1, libm="sqrt", cuda="__{}sqrt_rn", cost=8, simd=True),
    "rsqrt_rn": Function(1, cuda="__frsqrt_rn", cost=30),  # of a float32
    # The float32 approximations that a user asked for. CPUs use the accurate routine.
    **{
        f"fast_{name}": Function(arity, libm=name, cuda=f"__{name}f", cost=4, simd=name in _SIMD)
        for name, arity in {"exp": 1, "log": 1, "log2": 1, "sin": 1, "cos": 1, "pow": 2}.items()
    },
    # On integers.
    "min": Function(2),
    "max": Function(2),
    "abs": Function(1),
    "mulhi": Function(2, cost=2),
    "popcount": Function(1),
    "clz": Function(1),
    # The same bits as the result's type, which has the argument's size.
    "bitcast": Function(1, cost=0),
}
