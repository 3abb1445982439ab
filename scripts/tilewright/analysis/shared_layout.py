"""Where a GPU kernel's shared buffers lie, once they are too large to declare one by one."""

from tilewright.analysis.effects import touched_arrays
from tilewright.ir import Buffer, Kernel, Space

STATIC_LIMIT_BYTES = 48 * 1024  # past this, a launcher must opt in to its dynamic bytes
ALIGNMENT = 16


def shared_buffers(kernel: Kernel) -> list[Buffer]:
    touched = touched_arrays(kernel.body)
    return [b for b in kernel.buffers if b.space is Space.SHARED and b.name in touched]


def fixed_shared_bytes(kernel: Kernel) -> int:
    """Of the buffers that have a size."""
    return sum(map(_room, shared_buffers(kernel)))


def carved_offsets(kernel: Kernel) -> dict[str, int]:
    """Each buffer's first byte in dynamic shared memory; empty if they can stay static."""
    if fixed_shared_bytes(kernel) <= STATIC_LIMIT_BYTES:
        return {}
    offsets, end = {}, 0
    for buffer in sorted(shared_buffers(kernel), key=lambda buffer: buffer.size is None):
        offsets[buffer.name] = end
        end += _room(buffer)
    return offsets


def dynamic_shared_bytes(kernel: Kernel, users_bytes: int) -> int:
    """What the launch of the emitted kernel must give."""
    return users_bytes + (fixed_shared_bytes(kernel) if carved_offsets(kernel) else 0)


def _room(buffer: Buffer) -> int:
    return -(-(buffer.size or 0) * buffer.type.size // ALIGNMENT) * ALIGNMENT
