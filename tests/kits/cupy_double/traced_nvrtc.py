"""Makes the real NVRTC append to each cubin what the double needs to run it on the host."""

import json

from cuda.bindings import nvrtc

_MARK = b"\0cupy double\0"


def origin_of(image):
    """The text, its PTX, and its kernel's and globals' names. None if made without the double."""
    _, mark, origin = image.rpartition(_MARK)
    return json.loads(origin) if mark else None


def replacements():
    create, add_name = nvrtc.nvrtcCreateProgram, nvrtc.nvrtcAddNameExpression
    get_size, get_cubin = nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN
    origins = {}

    def create_program(source, *rest):
        status, emitted = create(source, *rest)
        origins[int(emitted)] = {"text": source.decode(), "names": []}
        return status, emitted

    def add_name_expression(emitted, expression):
        origins[int(emitted)]["names"].append(expression.decode())
        return add_name(emitted, expression)

    def image(emitted):
        cubin, ptx = bytearray(get_size(emitted)[1]), bytearray(nvrtc.nvrtcGetPTXSize(emitted)[1])
        get_cubin(emitted, cubin)
        nvrtc.nvrtcGetPTX(emitted, ptx)
        origin = origins[int(emitted)] | {"ptx": ptx.decode()}
        lowered = (nvrtc.nvrtcGetLoweredName(emitted, name.encode()) for name in origin["names"])
        origin["mangled"] = [name.decode() for _, name in lowered]
        return cubin + _MARK + json.dumps(origin).encode()

    def fill(emitted, buffer):
        buffer[:] = image(emitted)
        return (nvrtc.nvrtcResult.NVRTC_SUCCESS,)

    return {
        "nvrtcCreateProgram": create_program,
        "nvrtcAddNameExpression": add_name_expression,
        "nvrtcGetCUBINSize": lambda emitted: (get_size(emitted)[0], len(image(emitted))),
        "nvrtcGetCUBIN": fill,
    }
