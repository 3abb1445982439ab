"""Builds what a run timed, and samples its work. The functions run in workers."""

from tilewright.backends.cuda.model.call import call_of
from tilewright.backends.cuda.model.prediction import model_identity
from tilewright.backends.cuda.model.sample.walk import NoSample
from tilewright.backends.cuda.model.work import Work, work_of
from tilewright.backends.cuda.target import CudaTarget
from tilewright.backends.cuda.toolkit.sass import disassembled
from tilewright.backends.own_text import own_text, own_text_at
from tilewright.calibration.recordings import Run
from tilewright.diagnostics import KernelError
from tilewright.emit.emitted import Emitted
from tilewright.problem.macros import own_setting
from tilewright.records.files import repr_digest
from tilewright.schedule.macros import spec_at
from tilewright.schedule.recipe import from_json
from tilewright.transforms.errors import Illegal
from tilewright.tune.evaluate.macros import build_variant
from tilewright.verify.original.reference import Reference
from tilewright.workers.errors import CompileError
from tilewright.workers.seals import kept


def work_or_cause(
    reference: Reference, run: Run, target: CudaTarget, inputs_key: str
) -> Work | str:
    problem, cache = reference.problem, reference.cache
    try:
        binary = target.compiler.compile(_emitted(reference, run, target), problem, cache)
        cubin = binary.image

        def sample() -> Work:
            key = repr_digest(cubin.image, cubin.symbol)
            listing = kept(cache / "listings" / key, lambda: disassembled(cubin))
            arrays = reference.inputs.arrays(repeating=True)
            call = call_of(problem, arrays, binary.launch, cubin.convention)
            return work_of(cubin, listing, call, target)

        facts = model_identity(), inputs_key, cubin, binary.launch, target.architecture
        return kept(cache / "works" / repr_digest(*facts), sample)
    except (Illegal, CompileError, KernelError, NoSample) as error:
        lines = str(error).splitlines()
        return next((line for line in lines if "error" in line), lines[0])


def _emitted(reference: Reference, run: Run, target: CudaTarget) -> Emitted:
    problem, spec, original = reference.problem, reference.spec, reference.original
    if run.recipe:
        return build_variant(problem, from_json(run.recipe), target, spec, original)
    if run.variant:
        return own_text(original, problem.kernel)
    given = {name: str(int(it) if isinstance(it, bool) else it) for name, it in run.choices.items()}
    setting = {**own_setting(spec), **{name: given[name] for name in given if name.isidentifier()}}
    return own_text_at(spec_at(setting, spec, problem), original, problem.kernel)
