"""`tilewright.Kernel` and `tilewright.Program`."""

from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tilewright.api.calls import Call, call_of
from tilewright.api.code import Code, Options, Source, code_of
from tilewright.api.shelf import Found, Outcome, Shelf
from tilewright.api.shortcuts import Shortcuts, is_plain
from tilewright.api.wishes import Wishes, wishes_of
from tilewright.backends.interface.memory import Memory
from tilewright.ir import MAX_THREADS_PER_BLOCK
from tilewright.workers.user_cache import user_cache

if TYPE_CHECKING:
    import pandas as pd

Results = str | PathLike[str] | None
Tolerances = Mapping[str, Mapping[str, float]]

# Equal objects share theirs, as many programs make a `RawKernel` anew before each call.
_shelf = lru_cache(maxsize=1024)(Shelf)


class _Tunable:
    def __init__(self, code: Code, results: Results) -> None:
        self._code = code
        self.results = None if results is None else Path(results).resolve()
        self._shelves: dict[Memory, Shelf] = {}
        self._shortcuts = Shortcuts[Outcome]()
        self._outcome: Outcome | tuple[None, None] = None, None

    @property
    def name(self) -> str | None:
        return self._code.entry

    @property
    def code(self) -> str:
        return self._code.text.decode(errors="replace")

    @property
    def last_path(self) -> str | None:
        """Is "tuned" if the last call took a fast path, "general" if not, and None before any."""
        return self._outcome[0]

    @property
    def last_code(self) -> str | None:
        """Where the last call's code came from: "winner" or "first pick"."""
        return self._outcome[1]

    def __repr__(self) -> str:
        return f"<tilewright.{type(self).__name__} {self._code.name}>"

    def __getstate__(self) -> tuple[Code, Path | None]:
        return self._code, self.results

    def __setstate__(self, state: tuple[Code, Path | None]) -> None:
        _Tunable.__init__(self, *state)

    def _run(self, call: Call, launch: Hashable, stream: Any) -> None:
        """`launch` is as the caller gave it, by which a shortcut will know the next call."""
        if call.is_empty:
            return
        shelf = self._shelf_for(call)
        with shelf.memory.as_caller(list(call.arrays()), stream) as must_wait:
            if not isinstance(found := shelf.find(call), Found):
                from tilewright.api.session import with_first_pick

                found = with_first_pick(shelf, call)
            kernel, start, _ = found
            kernel.run(start, wait=must_wait)
        self._outcome = found.outcome
        if kernel.signature.is_flat and not call.named and is_plain(launch):
            run, changing = kernel.repeat(start)
            if run:
                parameters, self._shortcuts = kernel.interface.parameters, shelf.shortcuts
                shelf.shortcuts.learn(
                    launch, call.arguments, parameters, (run, changing), found.outcome
                )

    def _tune(self, call: Call, wishes: Wishes, progress: bool) -> "pd.DataFrame":
        from tilewright.api.session import tuned

        if call.is_empty:
            raise ValueError("the grid has no blocks, so there is nothing to time")
        shelf = self._shelf_for(call)
        with shelf.memory.as_caller(list(call.arrays()), None):
            return tuned(shelf, call, wishes, progress=progress)

    def _shelf_for(self, call: Call) -> Shelf:
        target, memory = call.device()
        if memory not in self._shelves:
            (shelf := _shelf(self._code, target, memory, self.results, user_cache())).refresh()
            self._shelves[memory] = shelf
        return self._shelves[memory]


class Kernel(_Tunable):
    """A CUDA or OpenCL kernel that is called as `cupy.RawKernel` is, and can tune itself.

        matmul = tilewright.Kernel(source, "matmul")
        matmul(grid, block, (A, B, C, M, N, K))
        table = matmul.tune(grid, block, (A, B, C, M, N, K), budget=32)

    `code` is a text or a Path. NumPy arrays and CPU tensors run on this machine's cores, and
    CuPy's, PyTorch's and other DLPack arrays on their GPU. `backend` and the three arguments after
    it are CuPy's, and change nothing here.
    """

    def __init__(
        self,
        code: Source,
        name: str | None = None,
        options: Options = (),
        backend: str = "nvrtc",
        *,
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        jitify: bool = False,
        results: Results = None,
        math: str = "relaxed",
    ) -> None:
        super().__init__(code_of(code, name, options, math, is_program=False), results)

    @property
    def max_threads_per_block(self) -> int:
        return MAX_THREADS_PER_BLOCK

    @property
    def attributes(self) -> dict[str, int]:
        """The one of CuPy's that holds for every variant."""
        return {"max_threads_per_block": MAX_THREADS_PER_BLOCK}

    def compile(self, log_stream: Any = None) -> None:
        """CuPy's programs call this ahead of time. Code is planned for a call, so it must wait."""

    def __call__(
        self,
        grid: Any,
        block: Any,
        args: Any,
        *,
        shared_mem: int = 0,
        stream: Any = None,
        **globals: Any,
    ) -> None:
        """Writes its outputs in place. A global variable of the source is given by its name."""
        launch = grid, block, shared_mem
        if not globals and (outcome := self._shortcuts.run(launch, args)):
            self._outcome = outcome
            return
        self._run(call_of(*launch, args, globals, texts=False), launch, stream)

    def tune(
        self,
        grid: Any,
        block: Any,
        args: Any,
        *,
        shared_mem: int | str = 0,
        budget: int | None = None,
        seconds: float | None = None,
        parameters: Mapping[str, Iterable[Any]] | None = None,
        constraints: str | Iterable[str] = (),
        tolerances: Tolerances | None = None,
        progress: bool = True,
        **globals: Any,
    ) -> "pd.DataFrame":
        """Measures variants on copies of the arguments. Later calls use the fastest.

        It tries at most `budget` variants, and aims to end within `seconds`. The original's run
        and the winner's checks are never cut short, so it may take longer. `parameters` gives
        the values to try for macros that the kernel has, which `grid`, `block` and `shared_mem`
        may then name in expressions, as in `block=("TILE", "TILE")`.
        """
        wishes = wishes_of(budget, seconds, parameters or {}, constraints, tolerances or {}, ())
        call = call_of(grid, block, shared_mem, args, globals, texts=True)
        return self._tune(call, wishes, progress)


class Program(_Tunable):
    """A host function that launches kernels. It is called with that function's arguments.

    yee = tilewright.Program(source, "yee")
    yee(wave, ex, ey, hz, rows, cols, steps)
    """

    def __init__(
        self,
        code: Source,
        name: str,
        options: Options = (),
        *,
        results: Results = None,
        math: str = "relaxed",
    ) -> None:
        super().__init__(code_of(code, name, options, math, is_program=True), results)

    def __call__(self, /, *args: Any, **globals: Any) -> None:
        if not globals and (outcome := self._shortcuts.run(None, args)):
            self._outcome = outcome
            return
        self._run(call_of(1, 1, 0, args, globals, texts=False), None, None)

    def tune(
        self,
        /,
        *args: Any,
        budget: int | None = None,
        seconds: float | None = None,
        scratch: str | Iterable[str] = (),
        tolerances: Tolerances | None = None,
        progress: bool = True,
        **globals: Any,
    ) -> "pd.DataFrame":
        """As `Kernel.tune`. `scratch` names the arrays that nobody reads after the program."""
        wishes = wishes_of(budget, seconds, {}, (), tolerances or {}, scratch)
        return self._tune(call_of(1, 1, 0, args, globals, texts=False), wishes, progress)
