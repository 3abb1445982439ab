"""Turns a plain CUDA or OpenCL kernel into a checked, measured, faster one."""
