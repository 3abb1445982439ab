"""Libclang's syntax tree and types, in the form that lowering asks for."""
