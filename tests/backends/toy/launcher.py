from tilewright.backends.cpu.launcher import CpuLauncher


class ToyLauncher(CpuLauncher):
    def flags(self):
        return {"flags": "-std=c++17 -O1 -fopenmp", "x86_flags": ""}
