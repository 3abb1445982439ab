"""Reads a cubin: its data, its instructions, and the flow of control between them."""
