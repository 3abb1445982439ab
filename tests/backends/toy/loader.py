from tilewright.backends.host.loader import HostLoader


class ToyLoader(HostLoader):
    def flags(self, relaxed):
        return ["-std=c++17", "-O1", "-fopenmp"]
