"""Turns OpenCL C into CUDA C++. The preprocessor runs, and clang's types direct the edits."""
