"""The ways to run a workload. Each lives in a process of its own, from one turn to the next."""

import pickle
import runpy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tilewright
from threadpoolctl import threadpool_info
from tilewright.diagnostics import ConfigError

from peers.plain_c import load_c


@dataclass(frozen=True)
class Call:
    arguments: dict[str, Any]
    written: tuple[str, ...]
    threads: tuple[int, ...]
    block: tuple[int, ...]


class Contender:
    def start(self, file: Path) -> dict[str, Any]:
        """Takes up the `Call` in the file, and gives its outputs after one launch."""
        self.call: Call = pickle.loads(file.read_bytes())
        self.arguments = {  # as NumPy allocates them
            name: np.array(value) if value.ndim else value
            for name, value in self.call.arguments.items()
        }
        self.prepare()
        self.launch()
        return self.outputs()

    def prepare(self) -> None:
        """Whatever must come before the first launch on new arguments."""

    def launch(self) -> None:
        raise NotImplementedError

    def outputs(self) -> dict[str, Any]:
        return {name: self.arguments[name] for name in self.call.written}

    def restore(self) -> None:
        for name in self.call.written:
            np.copyto(self.arguments[name], self.call.arguments[name])

    def settle(self) -> str:
        """Chooses how to be timed, with the machine to itself, and describes that."""
        raise NotImplementedError

    def times(self, seconds: float, launches: int = 1) -> list[float]:
        """In ms. Outputs are restored between launches, as an update in place would drift."""
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while len(times) < launches or time.perf_counter() < deadline:
            self.restore()
            start = time.perf_counter()
            self.launch()
            times.append(1e3 * (time.perf_counter() - start))
        return times


@dataclass
class Winner(Contender):
    results: Path
    name: str

    @cached_property
    def kernel(self) -> Any:
        return tilewright.load(self.results, self.name, target="cpu")

    def launch(self) -> None:
        self.kernel(*self.arguments.values())

    def settle(self) -> str:
        if self.kernel.last_path != "tuned":
            raise ConfigError("the winner has no tuned code for these sizes")
        return repr(self.kernel)


@dataclass
class PlainC(Contender):
    source: Path
    flags: Sequence[str]

    @cached_property
    def function(self) -> Callable[..., None]:
        return load_c(self.source, self.flags)

    def launch(self) -> None:
        self.function(*self.arguments.values())

    def settle(self) -> str:
        return " ".join(self.flags)


@dataclass
class Library(Contender):
    source: Path
    name: str

    @cached_property
    def routine(self) -> Any:
        return runpy.run_path(str(self.source))[self.name]

    def launch(self) -> None:
        self.routine(**self.arguments)

    def settle(self) -> str:
        return "; ".join(
            f"{pool['internal_api']} {pool['version']}, {pool.get('architecture', 'unnamed')} "
            f"kernels, {pool['num_threads']} thread(s)"
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        )


_resident: list[Contender] = []


def move_in(contender: Contender) -> None:
    _resident[:] = [contender]


def ask(method: str, *arguments: Any) -> Any:
    try:
        return getattr(_resident[0], method)(*arguments)
    except Exception as error:  # Those of PyOpenCL can't be pickled.
        raise RuntimeError(str(error)) from None
