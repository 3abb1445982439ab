from dataclasses import dataclass

from tilewright.backends.cpu.target import CpuTarget
from tilewright.backends.interface.target import Target


@dataclass(frozen=True)
class ToyTarget(Target):
    kind = "toy"
    suffix = ".cpp"
    headers = CpuTarget.headers
    vector_bytes = 16
    why_unmeasured = "{device} is only a plain loop"

    block: int

    @classmethod
    def probe(cls, name, cores, settings):
        return cls("Abacus", block=24)

    @classmethod
    def host_flags(cls, relaxed, vector_bytes):
        return ["-std=c++17", "-O1", "-fopenmp"]
