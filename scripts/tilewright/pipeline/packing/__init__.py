"""Packs what a GPU machine needs to measure the variants of results folders."""
