"""Turns a T1 file, as Kernel Tuner and others read them, into a config."""
