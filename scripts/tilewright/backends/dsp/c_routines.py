"""What C lacks, as bodies of functions whose arguments are `a`, `b` and `c`."""

from tilewright.ir import Scalar
from tilewright.ir.functions import FUNCTIONS, ROUNDED_OPERATORS

# The new value, given the `old` one. The scalar unit is the only writer, so none needs a lock.
ATOMICS = {
    "add": "({S})old + b",
    "min": "b < old ? b : old",
    "max": "old < b ? b : old",
    "and": "old & b",
    "or": "old | b",
    "xor": "old ^ b",
    "exchange": "b",
    "cas": "old == c ? b : old",
    "inc": "old >= b ? 0 : old + 1",
    "dec": "old == 0 || old > b ? b : old - 1",
}

# Those that give a scalar of a vector. `T` is the result's type, and `S` that of `summed_as`.
ACROSS_LANES = {
    "any": "{T} r = false; TW_ALL_LANES(l) r |= a.lane[l]; return r;",
    "lane": "return a.lane[b];",
    "with_lane": "a.lane[b] = c; return a;",
    "reduce_add": "{S} r = 0; TW_ALL_LANES(l) r += a.lane[l]; return r;",
    "reduce_max": "{T} r = a.lane[0]; TW_ALL_LANES(l) r = r < a.lane[l] ? a.lane[l] : r; return r;",
}

# The value of lane `l`.
OF_LANE = {"splat": "a", "lane_numbers": "l", "first_lanes": "l < a", "swapped": "a.lane[l ^ b]"}

_SCALAR = {
    "min": "return b < a ? b : a;",
    "max": "return a < b ? b : a;",
    "abs": "return a < 0 ? ({T})-({U})a : a;",
    "rsqrt": "return 1 / sqrt{f}(a);",
    "rsqrt_rn": "return (float)(1 / sqrt(a));",
    # Whatever its flags, a compiler can't fuse operations across a volatile variable.
    **{
        name: f"volatile {{T}} x = a, y = b, r = x {op} y; return r;"
        for op, name in ROUNDED_OPERATORS.items()
    },
    "bitcast": "union {{ {A} from; {T} to; }} bits = {{a}}; return bits.to;",
    "popcount": "{T} r = 0; for ({U} x = a; x; x &= x - 1) r++; return r;",
    "clz": "{T} r = {bits}; for ({U} x = a; x; x >>= 1) r--; return r;",
    # Half and bfloat16 are held as their bits.
    "from_half": "const int e = a >> 10 & 31, m = a & 1023; "
    "const float x = e == 31 ? (m ? NAN : INFINITY) : ldexpf(e ? m + 1024 : 2 * m, e - 25); "
    "return a >> 15 ? -x : x;",
    "to_half": "const float x = fabsf(a); if (x != x) return 0x7fff; "
    "const int e = x < 0x1p-14f ? -14 : ilogbf(x); "
    "return (e > 15 ? 0x7c00 : (e + 14) * 1024 + (int)rintf(ldexpf(x, 10 - e))) "
    "| (signbit(a) ? 0x8000 : 0);",
    "from_bfloat16": "union {{ unsigned bits; float x; }} u = {{(unsigned)a << 16}}; return u.x;",
    "to_bfloat16": "union {{ float x; unsigned bits; }} u = {{a}}; "
    "return a != a ? 0x7fff : (u.bits + 0x7fff + (u.bits >> 16 & 1)) >> 16;",
    "to_odd_float": "union {{ float x; unsigned bits; }} u = {{(float)a}}; "
    "u.bits = (u.bits - (fabs(u.x) > fabs(a))) | (u.x != a); return u.x;",
    # By halves, as C has no wider type than 64 bits.
    "mulhi": "const {U} x = a, y = b, half = {bits} / 2, low = (({U})1 << half) - 1, "
    "m = (x >> half) * (y & low) + ((x & low) * (y & low) >> half), "
    "n = (x & low) * (y >> half) + (m & low); "
    "return (x >> half) * (y >> half) + (m >> half) + (n >> half) "
    "- (a < 0 ? y : 0) - (b < 0 ? x : 0);",
}


def summed_as(type: Scalar) -> str:
    """The type in which a sum wraps as on a GPU, rather than being undefined."""
    return (type.unsigned if type.is_integer else type).c_name


def scalar_routine(function: str, argument: Scalar, result: Scalar) -> str:
    known, suffix = FUNCTIONS.get(function), "f" if result is Scalar.F32 else ""
    if known and known.libm:
        return f"return {known.libm}{suffix}({', '.join('abc'[: known.arity])});"
    unsigned = Scalar.U64 if result.size == 8 else Scalar.U32
    return _SCALAR[function].format(
        A=argument.c_name, T=result.c_name, U=unsigned.c_name, bits=8 * result.size, f=suffix
    )
