"""The part of the driver's stand-in that native code calls: modules, memory, streams and graphs.

Work is done when it is queued, unless its stream is capturing. Each call is noted in `calls`.
"""

import ctypes
import inspect
import itertools
import json
import traceback
from functools import cache, partial

import numpy as np

_MARK = b"\0cupy double\0"
_INVALID_VALUE, _OUT_OF_MEMORY, _NOT_FOUND, _FAULT, _UNSUPPORTED_IN_CAPTURE = 1, 2, 500, 700, 900
_MOST_BYTES = 1 << 32
_WORD = 2**32 - 1


class _Refused(Exception):
    pass


def _give(place, value):
    ctypes.c_size_t.from_address(place).value = value


class Work:
    def __init__(self):
        self.calls = []
        self.memory, self.graphs, self.capturing = {}, {}, {}
        self._objects, self._handles = {}, itertools.count(0x100)
        self._natives = {}

    def native(self, name):
        """Every argument arrives as 64 bits, of which a narrower one has only the low ones."""
        method = getattr(self, name)

        def call(*arguments):
            self.calls.append(name)
            try:
                method(*arguments)
            except _Refused as refusal:
                return refusal.args[0]
            except Exception:
                traceback.print_exc()
                return _FAULT
            return 0

        words = [ctypes.c_uint64] * len(inspect.signature(method).parameters)
        return self._natives.setdefault(name, ctypes.CFUNCTYPE(ctypes.c_int, *words)(call))

    def _new(self, place, thing):
        _give(place, handle := next(self._handles))
        self._objects[handle] = thing
        return handle

    def _queue(self, stream, work):
        self.capturing[stream].append(work) if stream in self.capturing else work()

    def _outside_capture(self, stream):
        if stream in self.capturing:
            raise _Refused(_UNSUPPORTED_IN_CAPTURE)

    def cuModuleLoadData(self, place, image):
        search = ctypes.CDLL(None).memmem
        search.restype, search.argtypes = ctypes.c_void_p, [ctypes.c_void_p] * 4
        mark = next(filter(None, (search(image + at, 64, _MARK, len(_MARK)) for at in _STEPS)))
        self._new(place, json.loads(ctypes.string_at(mark + len(_MARK))))

    def cuModuleUnload(self, module):
        del self._objects[module]

    def cuModuleGetFunction(self, place, module, name):
        from cupy._raw import CUDADriverError, RawKernel

        origin, name = self._objects[module], ctypes.string_at(name).decode()
        try:
            self._new(place, RawKernel(origin, name, _built(origin["text"], name)))
        except CUDADriverError:
            raise _Refused(_NOT_FOUND) from None

    def cuFuncSetAttribute(self, function, attribute, value):
        from cupy._raw import CUDADriverError

        assert attribute & _WORD == 8
        try:
            self._objects[function].max_dynamic_shared_size_bytes = value & _WORD
        except CUDADriverError:
            raise _Refused(_INVALID_VALUE) from None

    def cuLaunchKernel(self, function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra):
        kernel = self._objects[function]
        grid, block = (tuple(n & _WORD for n in axes) for axes in ((gx, gy, gz), (bx, by, bz)))
        if not all(grid + block) or extra:
            raise _Refused(_INVALID_VALUE)
        types = [
            np.dtype(f"{'f' if k == 'f' else 'u'}{int(b) // 8}") for k, b, _ in kernel._parameters
        ]
        places = (ctypes.c_size_t * len(types)).from_address(arguments) if types else ()
        values = [
            np.frombuffer(ctypes.string_at(place, type.itemsize), type)[0]
            for place, type in zip(places, types, strict=True)
        ]
        self._queue(stream, partial(kernel, grid, block, values, shared_mem=shared & _WORD))

    def cuMemAlloc_v2(self, place, size):
        import cupy

        if not 0 < size <= _MOST_BYTES:
            raise _Refused(_OUT_OF_MEMORY if size else _INVALID_VALUE)
        array = cupy.empty(size, np.uint8)
        self.memory[array.data.ptr] = array
        _give(place, array.data.ptr)

    def cuMemAllocAsync(self, place, size, stream):
        self.cuMemAlloc_v2(place, size)

    def cuMemFree_v2(self, address):
        del self.memory[address]

    def cuMemFreeAsync(self, address, stream):
        """A graph's allocation has the same address at each launch."""
        self._objects[address] = self.memory.pop(address)

    def cuMemcpyAsync(self, target, source, size, stream):
        self._queue(stream, partial(ctypes.memmove, target, source, size))

    def cuStreamCreate(self, place, flags):
        self._new(place, "stream")

    def cuStreamDestroy_v2(self, stream):
        assert self._objects.pop(stream) == "stream"

    def cuStreamSynchronize(self, stream):
        from cupy import _context

        self._outside_capture(stream)
        if _context.fault:
            raise _Refused(_FAULT)

    def cuStreamWaitEvent(self, stream, event, flags):
        self._outside_capture(stream)
        assert self._objects[event] == "event"

    def cuEventCreate(self, place, flags):
        self._new(place, "event")

    def cuEventDestroy_v2(self, event):
        assert self._objects.pop(event) == "event"

    def cuEventRecord(self, event, stream):
        assert self._objects[event] == "event"

    def cuEventSynchronize(self, event):
        assert self._objects[event] == "event"

    def cuStreamIsCapturing(self, stream, place):
        ctypes.c_int.from_address(place).value = stream in self.capturing

    def cuStreamBeginCapture_v2(self, stream, mode):
        if not stream:
            raise _Refused(_UNSUPPORTED_IN_CAPTURE)
        self._outside_capture(stream)
        self.capturing[stream] = []

    def cuStreamEndCapture(self, stream, place):
        self._new(place, self.capturing.pop(stream))

    def cuGraphInstantiateWithFlags(self, place, graph, flags):
        self.graphs[self._new(place, "executable")] = list(self._objects[graph])

    def cuGraphDestroy(self, graph):
        del self._objects[graph]

    def cuGraphLaunch(self, executable, stream):
        self._outside_capture(stream)
        for work in self.graphs[executable]:
            work()

    def cuGraphExecDestroy(self, executable):
        del self.graphs[executable]


_STEPS = range(0, 1 << 26, 32)  # The image's length is not given.


@cache
def _built(text, name):
    from cupy import _modules

    return _modules.build(text, name, [])[0]
