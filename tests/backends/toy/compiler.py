from tilewright.backends.cpu.compiler import CpuCompiler


class ToyCompiler(CpuCompiler):
    """Its language is the processor's."""
