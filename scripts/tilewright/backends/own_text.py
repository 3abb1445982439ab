"""The user's own text as a candidate, at its own setting of macros or at another."""

from dataclasses import replace

from tilewright.backends.own_program import ENTRY, own_program
from tilewright.diagnostics import UserError
from tilewright.emit.emitted import Emitted
from tilewright.emulator.usertext.original import Original
from tilewright.ir import Kernel, Launch
from tilewright.ir.convention import Convention
from tilewright.ir.kernel import as_argument
from tilewright.preprocessor.sources import language_of
from tilewright.problem.binding import launch_of
from tilewright.problem.spec import KernelSpec
from tilewright.transforms.errors import Illegal


def runs_as_written(original: Original, kernel: Kernel) -> bool:
    """Whether a GPU takes the text itself. OpenCL and texture references must be translated.

    A program's own text keeps to the default stream, so a winner can't fall back to it.
    """
    if kernel.is_program:
        return False
    return kernel.language == "cuda" and bool(kernel.convention or not original.adapter)


def own_text(original: Original, kernel: Kernel, launch: Launch | None = None) -> Emitted:
    flat = original.text(), original.kernel_expression
    if kernel.is_program and all(language_of(it) == "cuda" for it in original.kernel_sources):
        return Emitted(own_program(original, kernel), ENTRY, launch, None, flat=flat)
    if not runs_as_written(original, kernel):
        return Emitted(*flat, launch, None)
    written = original.as_written(), original.own_expression
    flat_if_other = None if flat == written else flat
    return Emitted(*written, launch, None, convention=kernel.convention, flat=flat_if_other)


def own_text_at(spec: KernelSpec, original: Original, kernel: Kernel) -> Emitted:
    """`spec` has the setting, and the other two are the baseline's. Raises `Illegal`."""
    is_templated = "<" in (spec.entry or "")
    entry = spec.entry if spec.entry and is_templated else original.entry
    changed = replace(original, entry=entry, define=spec.define, cache=None)
    try:
        launch = launch_of(spec.launch, spec.scalars)
        if original.adapter:
            changed, kernel = _parsed_again(spec, changed, kernel)
    except UserError as error:
        raise Illegal(f"with this setting: {error}") from None
    return own_text(changed, kernel, launch)


def _parsed_again(spec: KernelSpec, original: Original, kernel: Kernel) -> tuple[Original, Kernel]:
    """A macro may change a struct's layout or a global's size, or leave a global unused."""
    # Imported here, as a machine that only measures needs no libclang.
    from tilewright.frontend.parse import parse_kernel, parse_signature

    parse = parse_signature if original.with_toolkit else parse_kernel
    parsed = parse(spec.source, spec.entry, spec.include, spec.define, spec.architecture)
    own, baseline = parsed.kernel, original.adapter
    if not set(own.parameters) <= set(kernel.parameters):
        raise Illegal("this setting changes the kernel's arguments")
    signature = tuple(source for slot in baseline for source in slot.sources)
    adapter = parsed.adapter or tuple(slot for slot in baseline if slot.kind == "plain")
    if not parsed.adapter:
        own = replace(own, convention=Convention(tuple(map(as_argument, own.parameters))))
    return replace(original, adapter=adapter, signature=signature), own
