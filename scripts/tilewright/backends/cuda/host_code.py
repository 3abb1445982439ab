"""Prints the statements with which a launcher gives a kernel its own arguments and globals."""

from collections.abc import Iterator

from tilewright.ir.convention import FETCHES, SURFACE, Convention, Field, Record
from tilewright.launcher.functions import Launcher


def host_code(
    launcher: Launcher, convention: Convention, symbol: str, launch: str, outcome: str
) -> Iterator[str]:
    """`symbol` is the function that gives the kernel and its globals."""
    yield "static tw::Modules tw_modules;"
    yield "tw::Call tw_call(tw_modules, arrays, stream);"
    for number, record in enumerate(convention.globals, 1):
        place = f"{symbol}({number})"
        defaults = launcher.defaults.tests({field.parameter for field in record.fields})
        wanted = " && ".join(defaults) if record.is_initialised else "false"
        yield f"if (tw_call.needs({place}, {wanted})) {{  // {record.symbol}"
        yield from (f"  {line}" for line in _set_global(launcher, record, place))
        yield "}"
    names = [f"tw_argument_{number}" for number in range(len(convention.arguments))]
    for name, record in zip(names, convention.arguments, strict=True):
        yield from _image(launcher, record, name)
        for field in (field for field in record.fields if field.copied_bytes):
            array = _number(launcher, field)
            yield f"tw_call.read({name}.data + {field.offset}, {field.copied_bytes}, {array});"
    yield f"void* tw_arguments[] = {{{', '.join(f'&{name}' for name in names) or 'nullptr'}}};"
    yield f"return tw_call.start({symbol}(0), {launch}, tw_arguments, {outcome});"


def _set_global(launcher: Launcher, record: Record, place: str) -> Iterator[str]:
    if not all(field.copied_bytes for field in record.fields):
        yield from _image(launcher, record, "tw_global")
        yield f"tw_call.set({place}, tw_global);"
    for field in (field for field in record.fields if field.copied_bytes):
        span = f"{field.offset}, {field.copied_bytes}"
        yield f"tw_call.copy({place}, {span}, {_number(launcher, field)}, {_use(field)});"


def _image(launcher: Launcher, record: Record, name: str) -> Iterator[str]:
    """With no array's contents yet."""
    yield f"tw::Bytes<{record.size}> {name};"
    for field in (field for field in record.fields if not field.copied_bytes):
        value = _texture(launcher, field) if field.texture else launcher.names[field.parameter]
        yield f"{name}.put({field.offset}, {value});"


def _texture(launcher: Launcher, field: Field) -> str:
    texture, number = field.texture, _number(launcher, field)
    assert texture
    type, components = launcher.arrays[number].type, launcher.arrays[number].components

    def values(*names: str) -> str:
        return ", ".join(launcher.names[name] if name else "0" for name in names)

    kind = "Float" if type.is_float else "Signed" if type.is_signed else "Unsigned"
    axes = ("width",) if texture.fetch == SURFACE else FETCHES[texture.fetch]
    extent = [*(getattr(texture, axis) for axis in axes), "", ""][:3]
    parts = [
        f"{number}, tw::{texture.fetch.upper()}",
        f"cudaChannelFormatKind{kind}, {type.size}, {components}",
        values(*extent),
        f"{{{values(texture.address_x, texture.address_y, texture.address_z)}}}",
        values(texture.is_linear, texture.is_normalized),
    ]
    return f"tw_call.texture({{{', '.join(parts)}}}, {_use(field)})"


def _number(launcher: Launcher, field: Field) -> int:
    return [array.name for array in launcher.arrays].index(field.parameter)


def _use(field: Field) -> str:
    return "tw::WRITTEN" if field.is_written else "tw::READ"
