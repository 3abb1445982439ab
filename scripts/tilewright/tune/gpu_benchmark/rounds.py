"""Measures kernels in rounds, so that each has a first figure before any has a better one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from tilewright.backends.cuda.device import yardsticks
from tilewright.backends.cuda.target import CudaTarget
from tilewright.diagnostics import UserError
from tilewright.records.gpu_benchmark import (
    COPY,
    PRODUCT,
    WRITER,
    BenchmarkFiles,
    KernelResult,
    Tried,
    Yardstick,
)
from tilewright.records.measurements import Measurement
from tilewright.tune.gpu_benchmark.finals import Finals, likely_finalists
from tilewright.tune.gpu_benchmark.machine import Machine, OutOfTime
from tilewright.tune.gpu_benchmark.pack import PackedKernel
from tilewright.tune.gpu_benchmark.summary import kernel_line
from tilewright.tune.gpu_benchmark.sweep import Sweep

_FIRST_ROUND, _GROWTH = 3, 5  # variants, with the original
_YARDSTICK_SECONDS = 60.0
_YARDSTICKS: Sequence[tuple[str, str, Callable[[CudaTarget], float]]] = (
    (COPY, "GB/s", yardsticks.copy_gb_per_s),
    (PRODUCT, "TFLOP/s", yardsticks.product_tflop_per_s),
)


class Rounds:
    """What `output` holds for this code and this model of GPU is not measured again."""

    def __init__(
        self, machine: Machine, kernels: Sequence[PackedKernel], output: BenchmarkFiles
    ) -> None:
        self._machine, self._output = machine, output
        earlier = output.measurements.read()
        self.sweeps = {
            kernel.name: Sweep(
                machine,
                kernel,
                (tried.measurement for tried in earlier if tried.kernel == kernel.name),
                partial(self._note, kernel.name),
            )
            for kernel in kernels
        }
        self.results = {
            row.kernel: row
            for row in output.kernels.read()
            if row.status == "measured" and self._is_about_this(row)
        }

    def run(self) -> None:
        most = max(len(sweep.variants) for sweep in self.sweeps.values())
        turns = list(self._turns(most))
        for sweep, total in turns:
            for variant in (*likely_finalists(sweep), *sweep.untried(total)):
                self._machine.start_building(sweep.kernel, variant)
        rates = dict(self._yardsticks()) if turns else {}
        for sweep, total in turns:
            if sweep.name not in self.results or self.results[sweep.name].status != "failed":
                self._take_turn(sweep, total, rates)

    def _turns(self, most: int) -> Iterator[tuple[Sweep, int]]:
        """Each with how many of the kernel's variants will have been tried after it."""
        done, total = 0, _FIRST_ROUND
        while done < most:
            for sweep in self.sweeps.values():
                result, is_last = self.results.get(sweep.name), done < len(sweep.variants) <= total
                is_first = not done and not result
                is_stale = is_last and result and result.key != sweep.key
                if is_first or is_stale or len(sweep.untried(total)) > len(sweep.untried(done)):
                    yield sweep, total
            done, total = total, total * _GROWTH

    def _take_turn(self, sweep: Sweep, total: int, rates: Mapping[str, float]) -> None:
        try:
            sweep.try_variants(sweep.untried(total))
            result = Finals(sweep).result(rates)
        except (OutOfTime, OSError):
            raise
        except Exception as error:  # One kernel's failure, of any kind, doesn't stop the others.
            device = self._machine.target.device
            result = KernelResult(sweep.name, device, "failed", message=explained(error))
        self.results[sweep.name] = result
        self._output.kernels.append(WRITER, result)
        print(kernel_line(result), flush=True)

    def _yardsticks(self) -> Iterator[tuple[str, float]]:
        """Each command takes its own, as it may be on another machine."""
        target = self._machine.target
        for name, unit, measure in _YARDSTICKS:
            try:
                value = self._machine.call(measure, target, seconds=_YARDSTICK_SECONDS)
                row = Yardstick(name, target.device, unit, value)
            except OutOfTime:
                raise
            except Exception as error:  # Whatever ails cuBLAS, the kernels are still wanted.
                row = Yardstick(name, target.device, unit, message=repr(error))
            self._output.yardsticks.append(WRITER, row)
            if row.value:
                yield name, row.value

    def _is_about_this(self, row: KernelResult) -> bool:
        """A result of other code, or one whose winner has failed since, is no figure."""
        sweep = self.sweeps.get(row.kernel)
        winner = sweep.rows.get(row.variant) if sweep else None
        return bool(winner and winner.status == "ok" and winner.key == row.variant_key)

    def _note(self, kernel: str, row: Measurement) -> None:
        variant = self.sweeps[kernel].variants[row.variant]
        self._output.measurements.append(
            WRITER, Tried(kernel, row, variant.recipe, variant.choices)
        )
        if row.status not in ("ok", "skipped"):
            print(f"{kernel}: {row.variant}: {row.status}: {row.message}", flush=True)
        if kernel in self.results and not self._is_about_this(self.results[kernel]):
            del self.results[kernel]


def explained(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    return "\n".join([repr(error), *getattr(error, "__notes__", [])])
