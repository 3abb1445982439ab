"""Turns a plain CUDA or OpenCL kernel into a checked, measured, faster one."""

TYPE_CHECKING = False  # Type checkers take this name as true, and importing `typing` is not free.
if TYPE_CHECKING:
    from os import PathLike

    from tilewright.colocate.launcher import SharedDevice
    from tilewright.export.call import TunedKernel

__all__ = ["load", "share"]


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
