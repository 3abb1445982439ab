"""A program's own files as one text for nvcc, with three C functions that take flat arguments.

    tw_set_up(addresses)      fills the structs and the globals, as the user's caller would
    tw_call(addresses)        calls the host function; only this is timed
    tw_finish(addresses)      waits for it, and copies the globals back

Each gives CUDA's status.
"""

from collections.abc import Iterator

from tilewright.analysis.effects import written_arrays
from tilewright.emulator.usertext.original import Original
from tilewright.frontend.adapter import Slot, Source
from tilewright.ir import Kernel

ENTRY = "tw_call"

_SUPPORT = """
#include <cstring>
#include <tuple>

template <int n, class Result, class... Parameters>
std::decay_t<std::tuple_element_t<n, std::tuple<Parameters...>>>
tw_parameter(Result (*)(Parameters...));

// A launch without blocks is refused, and a program may go on from that.
static int tw_last_error() {
    const cudaError_t status = cudaGetLastError();
    return status == cudaErrorInvalidConfiguration || status == cudaErrorInvalidValue ? 0 : status;
}

#define TW_TRY(call) if (const int tw_status = call) return tw_status
#define TW_EXPORTED extern "C" __attribute__((visibility("default")))
"""


def own_program(original: Original, program: Kernel) -> str:
    places = {parameter.name: place for place, parameter in enumerate(program.parameters)}
    written, entry = written_arrays(program.body), original.own_expression
    slots = original.adapter or tuple(
        Slot("plain", p.name, 0, (Source(p.name, "void*" if p.is_array else p.type.c_name),))
        for p in program.parameters
        if not p.is_implied
    )

    def value(source: Source) -> str:
        return f"*({source.c_type}*)tw_at[{places[source.name]}]"

    def filled(slot: Slot, image: str) -> Iterator[str]:
        for source in slot.sources:
            at = f"{image} + {source.offset}"
            if size := source.copied_bytes:
                yield f"TW_TRY(cudaMemcpy({at}, {value(source)}, {size}, cudaMemcpyDeviceToHost));"
            else:
                yield f"std::memcpy({at}, &{value(source)}, sizeof({source.c_type}));"

    images, before, after = [], list[str](), ["TW_TRY(cudaDeviceSynchronize());"]
    arguments: list[str] = []
    for number, slot in enumerate(slots):
        image, declared = f"tw_image{number}", f"decltype(tw_parameter<{len(arguments)}>(&{entry}))"
        if slot.kind in ("struct", "global value"):
            images.append(f"alignas(64) static unsigned char {image}[{slot.size}];")
            before += filled(slot, image)
        if slot.kind == "global value":
            before.append(f"TW_TRY(cudaMemcpyToSymbol({slot.name}, {image}, {slot.size}));")
        elif slot.kind == "global memory":
            array, rest = value(slot.sources[0]), f"sizeof {slot.name}, 0, cudaMemcpyDeviceToDevice"
            before.append(f"TW_TRY(cudaMemcpyToSymbol({slot.name}, {array}, {rest}));")
            if slot.sources[0].name in written:
                after.append(f"TW_TRY(cudaMemcpyFromSymbol((void*){array}, {slot.name}, {rest}));")
        elif slot.kind == "struct":
            arguments.append(f"*({declared}*){image}")
        else:
            arguments.append(f"({declared}){value(slot.sources[0])}")
    call = [f"{entry}({', '.join(arguments)});", "TW_TRY(tw_last_error());"]
    functions = map(_function, ("tw_set_up", ENTRY, "tw_finish"), (before, call, after))
    return "\n".join([_SUPPORT, original.whole_files(), *images, *functions])


def _function(name: str, statements: list[str]) -> str:
    body = "".join(f"    {statement}\n" for statement in [*statements, "return 0;"])
    return f"TW_EXPORTED int {name}(void** tw_at) {{\n{body}}}\n"
