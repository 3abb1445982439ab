"""The figures of docs/benchmarks.md, one for each method, from the benchmarks' tables."""
