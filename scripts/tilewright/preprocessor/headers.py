"""Where a header is looked for, and what one that isn't found could have held."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tilewright.preprocessor.directives import blank_comments, directives_in, read_bytewise

# Our versions of the headers that CuPy and PyOpenCL provide. They are read as a user's own are.
BUNDLED = Path(__file__).with_name("bundled")

_C = (
    "assert|complex|ctype|errno|fenv|float|inttypes|iso646|limits|locale|math|setjmp|signal"
    "|stdalign|stdarg|stdatomic|stdbool|stddef|stdint|stdio|stdlib|string|tgmath|time|uchar|wchar"
    "|wctype"
)
_CXX = (
    "algorithm|any|array|atomic|bit|bitset|charconv|chrono|codecvt|complex|concepts"
    "|condition_variable|deque|exception|execution|filesystem|format|forward_list|fstream"
    "|functional|future|initializer_list|iomanip|ios|iosfwd|iostream|istream|iterator|limits|list"
    "|locale|map|memory|mutex|new|numbers|numeric|optional|ostream|queue|random|ranges|ratio|regex"
    "|set|shared_mutex|span|sstream|stack|stdexcept|streambuf|string|string_view|system_error"
    "|thread|tuple|type_traits|typeindex|typeinfo|unordered_map|unordered_set|utility|valarray"
    "|variant|vector|version"
)
_POSIX = (
    "alloca|dirent|dlfcn|endian|err|execinfo|fcntl|getopt|glob|libgen|malloc|memory|netdb|omp|poll"
    "|pthread|sched|semaphore|strings|termios|unistd|values|(sys|bits|arpa|netinet|linux)/.+"
)
_TOOLKIT = (
    "cuda|cudaProfiler|cudaTypedefs|cuComplex|builtin_types|channel_descriptor|cooperative_groups.*"
    "|cuda_(awbarrier|bf16|device_runtime_api|fp16|fp[468]|gl_interop|occupancy|pipeline|profiler_api"
    "|runtime|runtime_api|texture_types)|device_(atomic_functions|functions|launch_parameters"
    "|types)|driver_(functions|types)|host_defines|math_(constants|functions)|mma|sm_\\d+_\\w+"
    "|(surface|texture|vector|library)_(types|functions|fetch_functions)|cublas(_v2|Lt|Xt)?"
    "|cufft(Xt|w)?|curand(_kernel)?|cusolver(Dn|Sp)|cusparse(_v2)?|nvrtc|nvml|nvToolsExt"
    "|npp(core|defs|[is](_\\w+)?)?"
)
_SYSTEM = re.compile(rf"({_C}|{_POSIX})\.h|c({_C})|{_CXX}")
# The toolkit's headers under cuda/ have no suffix, unlike those of a project's folder of that name.
_INSTALLED = re.compile(rf"{_SYSTEM.pattern}|({_TOOLKIT})\.h|(thrust|cub|nvtx3|crt)/.+|cuda/[\w/]+")
# Well-known host libraries, whose macros start with their own name or with one of `_PREFIXES`.
_LIBRARY = re.compile(
    r"(mpi|nccl|cudnn|hdf5|netcdf|fftw3|cblas|lapacke|mkl|png|jpeglib|zlib|Python|mex|matrix|jni"
    r"|windows|conio|io|direct|process|tchar|\w*intrin|helper_(cuda|functions|timer|string|image|gl)"
    r"|cutil(_inline)?)\.h|(GL|GLFW|GLUT|OpenGL|SDL2?|X11|boost|Eigen|gsl|gtest|gflags"
    r"|glog|fmt|opencv2?|numpy|pybind11|torch|ATen|c10|THC?|tensorflow)/.+|(Open)?CL/(open)?cl.+"
    r"|hip/hip.+|(hip|roc)(cub|prim|blas|fft|rand|sparse|solver)(/.+|(_kernel)?\.h)"
)
_LANDMARKS = ("cuda_runtime_api.h", "cuda/std/version", "stdc-predef.h", "cupy/hip_workaround.cuh")
_REPLACED = ("cub/", "thrust/", "hip/hip_", "hipcub/")
_PREFIXES = {"opencv": "CV", "opencv2": "CV", "Python": "PY", "ATen": "AT", "hdf5": "H5"}
_PREFIXES |= {"numpy": "NPY", "netcdf": "NC", "fftw3": "FFTW"}


def is_installed(name: str) -> bool:
    """Whether nvcc finds it with no `-I`: it is C's, C++'s, Linux's or the CUDA toolkit's."""
    return bool(_INSTALLED.fullmatch(name))


def is_of_system(name: str) -> bool:
    """Whether it is C's, C++'s or Linux's. Such a name can't lead out of their folders."""
    return bool(_SYSTEM.fullmatch(name) and re.fullmatch(r"\w[\w/-]*(\.h)?", name))


def might_define(header: str, macro: str) -> bool:
    """For a header that was not found, in its quotes or angles. A project's could be any."""
    name = header[1:-1]
    # In quotes, "matrix.h" or "io.h" is more likely the project's than MATLAB's or Windows'.
    is_common_word = header[0] == '"' and re.fullmatch(
        r"(matrix|io|direct|process|values|memory|err|cutil\w*)\.h", name
    )
    if is_common_word or not (is_installed(name) or _LIBRARY.fullmatch(name)):
        return True
    library = re.split(r"[/._]", name)[0]
    if library.upper().startswith(("CU", "NV")) or not is_installed(name) or library == "thrust":
        prefix = _PREFIXES.get(library, library.upper())
        return library != "cuda" and macro.startswith(f"{prefix}_")
    return False


def is_replaced(name: str) -> bool:
    """Whether ours is read even where a project has a copy of the library among its own headers."""
    return name.startswith(_REPLACED)


def of_user(folders: Sequence[Path]) -> list[Path]:
    """A build also names the folders of the toolkit, CuPy and the system, which we replace."""
    return [it for it in folders if not any(os.path.isfile(it / mark) for mark in _LANDMARKS)]  # noqa: PTH113


def search(header: str, includer: Path, folders: Sequence[Path]) -> tuple[Path | None, list[Path]]:
    """The file that a header, in its quotes or angles, is; and the places tried in vain before."""
    missed: list[Path] = []
    folders = [] if is_replaced(header[1:-1]) else of_user(folders)
    for folder in [includer.parent] * (header[0] == '"') + folders:
        if os.path.isfile(path := folder / header[1:-1]):  # noqa: PTH113, as a name may be too long
            return path, missed
        missed.append(path)
    is_bundled = os.path.isfile(path := BUNDLED / header[1:-1])  # noqa: PTH113
    return path if is_bundled else None, missed


def missed_by(asked: Iterable[tuple[str, Path]], folders: Sequence[Path]) -> tuple[Path, ...]:
    """Where a new file would change what is read. `asked` has each header with its includer."""
    searches = (search(header, includer, folders) for header, includer in dict.fromkeys(asked))
    return tuple(dict.fromkeys(path for _, missed in searches for path in missed))


def with_all_headers(text: str, source: Path, folders: Sequence[Path]) -> list[str]:
    """The text, and each header that any branch of it may include, without comments."""
    texts, seen, pending = [], {source.resolve()}, [(source, text)]
    while pending:
        file, text = pending.pop()
        texts.append(blank_comments(text))
        for header in (it for found in directives_in(texts[-1]) for it in found.headers):
            if (path := search(header, file, folders)[0]) and path.resolve() not in seen:
                seen.add(path.resolve())
                pending.append((path, read_bytewise(path)))
    return texts
