"""Finds the arguments that a file gives its kernel templates, by letting clang instantiate them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from clang import cindex

from tilewright.diagnostics import Position
from tilewright.frontend.host.view import HostView, is_kernel
from tilewright.frontend.syntax.tree import Node, position_of

Definition = tuple[str, Position]  # a kernel's own name, and its place

_Property = cindex.PrintingPolicyProperty
_HEAD_ONLY = (
    _Property.TerseOutput,
    _Property.PolishForDeclaration,
    _Property.SuppressUnwrittenScope,
)
_TOKEN = re.compile(r"'(?:\\.|[^'\\])+'|\w+|\s+|.")
_NAMELESS = re.compile(r"\((lambda|unnamed|anonymous)\b[^()]*\)|\btw_Anything\b")


@dataclass(frozen=True)
class Instance:
    arguments: str  # `<float, 4>`
    parameters: str  # `(float *, int)`
    obstacle: str = ""  # why the arguments can't be written at the end of the file


def instances_in(
    view: HostView, templates: Collection[Definition]
) -> dict[Definition, list[Instance]]:
    """In the order in which the host code comes to them."""
    found = _instances(view)
    missing = [name for name, position in templates if (name, position) not in found]
    words = Counter(re.findall(r"\w+", "\n".join(view.texts.values())) if missing else ())
    if any(words[name] > 1 for name in missing) and (mended := view.mended()):
        return _instances(mended) | found
    return found


def _instances(view: HostView) -> dict[Definition, list[Instance]]:
    found = defaultdict(list)
    for function in view.functions:
        if function.cursor.specialized_template is not None and is_kernel(function):
            found[definition_of(function)].append(instance_of(function))
    return dict(found)


def definition_of(kernel: Node) -> Definition:
    """For an instance, that of its template."""
    declared = kernel.cursor.specialized_template or kernel.cursor
    return kernel.name, position_of((declared.get_definition() or declared).location)


def instance_of(kernel: Node) -> Instance:
    """A kernel that is no template has only its parameters."""
    types = kernel.cursor.type.get_canonical().argument_types()
    parameters = f"({', '.join(it.spelling for it in types)})".replace(
        "(anonymous namespace)::", ""
    )
    if kernel.cursor.specialized_template is None:
        return Instance("", parameters)
    arguments = _template_arguments(kernel)
    return Instance(arguments, parameters, _obstacle(kernel, arguments))


def _template_arguments(instance: Node) -> str:
    policy = cindex.PrintingPolicy.create(instance.cursor)
    for wanted in _HEAD_ONLY:
        policy.set_property(wanted, 1)
    head = instance.cursor.pretty_printed(policy)
    start = re.search(rf"\b{re.escape(instance.name)}(?=<)", head)
    text = "".join(_without_packs(head[start.end() :])) if start else "<>"
    return re.sub(r"\b(\d+)U?L{0,2}\b", _without_suffix, text.replace(", >", ">"))


def _without_suffix(number: re.Match[str]) -> str:
    return number[1] if int(number[1]) < 2**31 else number[0]


def _without_packs(text: str) -> Iterator[str]:
    """Up to the angle that closes the first. Clang puts a parameter pack in angles of its own."""
    is_pack: list[bool] = []
    before = ""
    for token in _TOKEN.findall(text):
        if token == "<":
            is_pack.append(before in ("<", ","))
        is_hidden = is_pack[-1] if token == "<" else token == ">" and is_pack.pop()
        if not is_hidden:
            yield token
        if not is_pack:
            return
        before = token.strip() or before


def _obstacle(instance: Node, arguments: str) -> str:
    if nameless := _NAMELESS.search(arguments):
        kinds = {"lambda": "a lambda", None: "a type from a header that was not found"}
        return kinds.get(nameless[1], "a type with no name")
    cursor = instance.cursor
    for place in range(cursor.get_num_template_arguments()):
        if local := next(_local_types(cursor.get_template_argument_type(place)), None):
            return f"`{local}`, a type that is declared inside a function"
    return ""


def _local_types(clang_type: cindex.Type) -> Iterator[str]:
    while clang_type.get_canonical().kind.name == "POINTER":
        clang_type = clang_type.get_canonical().get_pointee()
    canonical = clang_type.get_canonical()
    if canonical.kind.name not in ("RECORD", "ENUM"):
        return
    if canonical.get_declaration().linkage.name == "NO_LINKAGE":
        yield canonical.spelling
    for place in range(canonical.get_num_template_arguments()):
        yield from _local_types(canonical.get_template_argument_type(place))
