"""A kernel's figures: its best variants are checked on fresh inputs, and timed again in turns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from tilewright.diagnostics import KernelError
from tilewright.measure.duel import judge_duel, order_of_heat
from tilewright.measure.sampling import compare
from tilewright.records.gpu_benchmark import COPY, PRODUCT, KernelResult
from tilewright.records.measurements import ORIGINAL_VARIANT
from tilewright.tune.gpu_benchmark import on_device
from tilewright.tune.gpu_benchmark.pack import PackedVariant
from tilewright.tune.gpu_benchmark.sweep import Sweep
from tilewright.workers.errors import Crash, Timeout

_FINALISTS = 4
_HEAT_MS, _DUEL_MS = 600.0, 600.0
_OURS, _UNSPECIALISED = ("plain", "warps"), ("original", "plain")


def likely_finalists(sweep: Sweep) -> list[PackedVariant]:
    leaders = sweep.ranking(*_OURS)[:_FINALISTS]
    others = sweep.ranking("warps")[:1] + sweep.ranking(*_UNSPECIALISED)[:1]
    return [sweep.variants[ORIGINAL_VARIANT], *leaders, *others]


class Finals:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._subject = sweep, sweep.subject().fresh()
        self._confirmed: set[str] = set()

    def result(self, yardsticks: Mapping[str, float]) -> KernelResult:
        result = self._with_warps(self._duel())
        sweep, kernel = self._sweep, self._sweep.kernel
        ms = result.best_ms
        assert ms
        if kernel.float32_operations and PRODUCT in yardsticks:
            tflop_per_s = kernel.float32_operations / ms / 1e9
            result = replace(result, of_product=tflop_per_s / yardsticks[PRODUCT])
        if kernel.bytes and COPY in yardsticks:
            result = replace(result, of_copy=kernel.bytes / ms / 1e6 / yardsticks[COPY])
        if blocks := sweep.ranking("block") and sweep.ranking("original", "block"):
            result = replace(result, best_block_ms=sweep.rows[blocks[0].name].median_ms)
        ours = [row for name, row in sweep.rows.items() if sweep.variants[name].kind in _OURS]
        rejected = sum(row.status not in ("ok", "skipped") for row in ours)
        result = replace(result, key=sweep.key, variant_key=sweep.rows[result.variant].key)
        return replace(result, tried=len(ours), rejected=rejected)

    def _duel(self) -> KernelResult:
        sweep = self._sweep
        original = self._passing([sweep.variants[ORIGINAL_VARIANT]], 1)
        contenders = self._passing(sweep.ranking(*_OURS), _FINALISTS)
        if len(contenders) > 1:
            contenders = [contenders[order_of_heat(self._race(contenders, _HEAT_MS))[0]]]
        duel = judge_duel(self._race(original + contenders, _DUEL_MS))
        winner = ORIGINAL_VARIANT if duel.why_kept else contenders[0].name
        return replace(
            KernelResult(sweep.name, sweep.machine.target.device, "measured", winner),
            message=duel.why_kept,
            original_ms=duel.speedup.baseline_ms,
            best_ms=duel.speedup.contender_ms,
            speedup=duel.speedup.ratio,
            speedup_low=duel.speedup.low,
            speedup_high=duel.speedup.high,
        )

    def _with_warps(self, result: KernelResult) -> KernelResult:
        """The best variant with specialised warps against the best without, tuned or not."""
        if not (specialised := self._passing(self._sweep.ranking("warps"), 1)):
            return result
        plain = self._passing(self._sweep.ranking(*_UNSPECIALISED), 1)
        gain = compare(*self._race(plain + specialised, _DUEL_MS))
        return replace(result, warps_speedup=gain.ratio, warps_low=gain.low, warps_high=gain.high)

    def _passing(self, ranking: Iterable[PackedVariant], most: int) -> list[PackedVariant]:
        return list(islice(filter(self._passes, ranking), most))

    def _passes(self, variant: PackedVariant) -> bool:
        """One that fails now has its row replaced."""
        sweep = self._sweep
        if variant.name not in self._confirmed:
            row = sweep.tried(self._subject, sweep.rows[variant.name], sweep.binary(variant))
            if row.status != "ok":
                sweep.keep(replace(row, message=f"on fresh inputs, {row.message}"))
                return False
            self._confirmed.add(variant.name)
        return True

    def _race(self, variants: Sequence[PackedVariant], budget_ms: float) -> list[list[float]]:
        sweep = self._sweep
        job = on_device.race, sweep.name, list(map(sweep.binary, variants)), budget_ms
        sweep.prepare(self._subject)
        try:
            return sweep.machine.call(*job, seconds=len(variants) * sweep.patience)
        except (Crash, Timeout) as error:
            names = ", ".join(variant.name for variant in variants)
            raise KernelError(f"one of {names} failed in the finals: {error}") from None
