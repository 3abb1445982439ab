from gpu_fixtures import gpu, gpu_double

__all__ = ["gpu", "gpu_double"]
