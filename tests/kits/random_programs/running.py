"""Builds many programs at once, and calls them: as originals, on `cpu`, and as CUDA on the host."""

import ctypes
import re
from collections import defaultdict

import numpy as np
from batches import one_core_worker
from originals import shared_cache
from tilewright.backends.cpu.target import CpuTarget, cpu_flags
from tilewright.backends.host.native import load_entry
from tilewright.emulator.executor import Schedule
from tilewright.emulator.memory import allocate_copy
from tilewright.emulator.programs import ONE_THREAD, compile_program
from tilewright.workers.cxx import build_library

from random_programs.hosts import SIGNATURE

ARRAYS = (*"abcw", "record")
DTYPES = {"unsigned": np.uint32, "int": np.int32, "float": np.float32, "double": np.float64}
_SWAP = "namespace std { template <class T> void swap(T& a, T& b) { T c = a; a = b; b = c; } }\n"
_DIRECTIVE = re.compile(r"^#(?:define TW_|include ).*\n", re.MULTILINE)


def arguments_for(sample, sizes):
    rng, dtype = np.random.default_rng(list(sizes.values())), DTYPES[sample.space.type]
    cells = sizes["nz"] * sizes["ny"] * sizes["nx"]
    lengths = dict.fromkeys("abcw", cells) | {"record": sizes["steps"] + 1}
    arrays = {name: rng.integers(0, 256, n).astype(dtype) for name, n in lengths.items()}
    return arrays | {name: np.int32(n) for name, n in sizes.items()}


class Originals:
    """The programs' own texts in one library, behind a host function that calls any of them."""

    def __init__(self, samples):
        self.numbers = {sample.name: number for number, sample in enumerate(samples)}
        texts, cases = "".join(_DIRECTIVE.sub("", sample.text) for sample in samples), ""
        for number, sample in enumerate(samples):
            arrays = ", ".join(f"({sample.space.type}*){name}" for name in ARRAYS)
            cases += f"if (which == {number}) {sample.name}({arrays}, nz, ny, nx, steps);\n"
        chooser = f"void chosen({SIGNATURE.replace('T*', 'void*')}, int which) {{\n{cases}}}\n"
        self.program = emulated(_SWAP + texts + chooser, "chosen")

    def __call__(self, sample, sizes):
        arguments = arguments_for(sample, sizes) | {"which": np.int32(self.numbers[sample.name])}
        return on_host(self.program, sample, arguments)


def emulated(text, entry):
    """Its runs are watched for races, stray accesses and values that were never written."""
    quickly = '#pragma GCC optimize("O0")\n'
    return compile_program(quickly + text, entry, shared_cache(), watched=True)


def on_host(program, sample, arguments, backward=False):
    program.run(arguments, Schedule(backward=backward), ("w",), sample.scratch)
    return arguments


def cpu_libraries(sources):
    """A library for each source. Those whose headers are configured alike share one."""
    groups = defaultdict(dict)
    for name, source in sources.items():
        groups[tuple(re.findall(r"^#define TW_.*\n", source, re.MULTILINE))][name] = source
    flags = [*cpu_flags(relaxed=False), "-O0", "-w", f"-I{CpuTarget.headers}"]
    found = {}
    for own in groups.values():
        directives = dict.fromkeys(d for text in own.values() for d in _DIRECTIVE.findall(text))
        parts = (_in_namespace(name, text) for name, text in own.items())
        library = build_library(["".join([*directives, *parts])], flags, shared_cache(), 600)
        found |= dict.fromkeys(own, library)
    return found


def on_threads(library, entry, parameters, arguments, threads):
    """In a worker, since wrong code may crash or hang."""
    call = library, entry, parameters, arguments, threads
    return one_core_worker().call(_on_threads, *call, seconds=20)


def _on_threads(library, entry, parameters, arguments, threads):
    loaded = ctypes.CDLL(str(library))
    loaded.omp_set_num_threads(threads)
    ctypes.c_int.in_dll(loaded, "tw_poison_allocations").value = 1
    fenced = {n: allocate_copy(it, flush=True) if it.ndim else it for n, it in arguments.items()}
    load_entry(library, entry, parameters).bind(list(fenced.values()), ONE_THREAD)()
    return {name: np.array(value) for name, value in fenced.items()}


def _in_namespace(name, text):
    return f"namespace of_{name} {{\n{_DIRECTIVE.sub('', text)}\n}}\n"
