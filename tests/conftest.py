from gpu_fixtures import gpu, gpu_double, pytest_make_collect_report

__all__ = ["gpu", "gpu_double", "pytest_make_collect_report"]
