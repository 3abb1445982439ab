"""Turns a plain CUDA or OpenCL kernel into a checked, measured, faster one."""

TYPE_CHECKING = False  # Type checkers take this name as true, and importing `typing` is not free.
if TYPE_CHECKING:
    from os import PathLike

    from tilewright.api.kernels import Kernel, Program
    from tilewright.colocate.launcher import SharedDevice
    from tilewright.diagnostics import KernelError, UserError
    from tilewright.export.call import TunedKernel

__all__ = ["Kernel", "KernelError", "Program", "UserError", "load", "share"]

_HOMES = {"api.kernels": ("Kernel", "Program"), "diagnostics": ("KernelError", "UserError")}


def __getattr__(name: str) -> object:
    """Each job and worker imports this package, and needs none of these."""
    from importlib import import_module

    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load(results: "str | PathLike[str]", kernel: str, target: str = "cpu") -> "TunedKernel":
    """Builds a kernel's winner for this machine, and returns it as a function.

        matmul = tilewright.load("results", "matmul")
        matmul(A, B, C, M, N, K)  # the original's arguments, in its order; writes in place

    It takes NumPy arrays on `cpu`, and CuPy, PyTorch or other DLPack arrays on `cuda`.
    """
    from tilewright.export.loading import load_winner

    return load_winner(results, kernel, target)


def share(results: "str | PathLike[str]", name: str, target: str = "cpu") -> "SharedDevice":
    """Applies a sharing plan: `with device.join("matmul") as matmul:` in each kernel's thread."""
    from pathlib import Path

    from tilewright.colocate.launcher import open_plan

    return open_plan(Path(results), name, target)
