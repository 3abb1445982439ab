"""Makes the real NVRTC append to each cubin what the double needs to run it on the host."""

import json

from cuda.bindings import nvrtc

_MARK = b"\0cupy double\0"


def origin_of(image):
    """The text, the kernel's expression and its PTX; None for a cubin made without the double."""
    _, mark, origin = image.rpartition(_MARK)
    return json.loads(origin) if mark else None


def replacements():
    create, add_name = nvrtc.nvrtcCreateProgram, nvrtc.nvrtcAddNameExpression
    get_size, get_cubin = nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN
    origins = {}

    def create_program(source, *rest):
        status, program = create(source, *rest)
        origins[int(program)] = {"text": source.decode()}
        return status, program

    def add_name_expression(program, expression):
        origins[int(program)]["expression"] = expression.decode()
        return add_name(program, expression)

    def image(program):
        cubin, ptx = bytearray(get_size(program)[1]), bytearray(nvrtc.nvrtcGetPTXSize(program)[1])
        get_cubin(program, cubin)
        nvrtc.nvrtcGetPTX(program, ptx)
        return cubin + _MARK + json.dumps(origins[int(program)] | {"ptx": ptx.decode()}).encode()

    def fill(program, buffer):
        buffer[:] = image(program)
        return (nvrtc.nvrtcResult.NVRTC_SUCCESS,)

    return {
        "nvrtcCreateProgram": create_program,
        "nvrtcAddNameExpression": add_name_expression,
        "nvrtcGetCUBINSize": lambda program: (get_size(program)[0], len(image(program))),
        "nvrtcGetCUBIN": fill,
    }
