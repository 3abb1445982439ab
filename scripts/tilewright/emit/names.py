"""Keeps users' names from colliding with the languages that we print."""

from tilewright.ir.functions import FUNCTIONS

# OpenCL C lets a variable be called `new`; both languages let one be called `min`.
_KEYWORDS = """
    alignas alignof and and_eq asm bitand bitor bool catch char16_t char32_t char8_t class compl
    concept const_cast consteval constexpr constinit co_await co_return co_yield decltype delete
    dynamic_cast explicit export false friend mutable namespace new noexcept not not_eq nullptr
    operator or or_eq private protected public reinterpret_cast requires static_assert static_cast
    template this thread_local throw true try typeid typename using virtual wchar_t xor xor_eq
    restrict typeof
"""
_OURS = """
    tw launch linux unix threadIdx blockIdx blockDim gridDim warpSize NULL errno printf
    vbool vint8 vuint8 vint16 vuint16 vint32 vuint32 vint64 vuint64 vfloat32 vfloat64
    tw_program tw_kernels tw_band tw_row tw_at tw_arrays tw_outer tw_inner tw_out tw_part
"""
# What the C library defines, which the vector headers bring in.
_MACROS = """
    BIG_ENDIAN BYTE_ORDER EOF EXIT_FAILURE EXIT_SUCCESS FD_SETSIZE LITTLE_ENDIAN MB_CUR_MAX NFDBITS
    PDP_ENDIAN RAND_MAX WCONTINUED WEXITED WNOHANG WNOWAIT WSTOPPED WUNTRACED stderr stdin stdout
"""
RESERVED = frozenset({*_KEYWORDS.split(), *_OURS.split(), *_MACROS.split(), *FUNCTIONS})


def c_name(name: str) -> str:
    """Also moves `new_` along, so that it stays apart from what `new` became."""
    return f"{name}_" if name.rstrip("_") in RESERVED else name
