"""Applies a recipe to a problem and prints the result."""

from tilewright.emit.cpu import cpu_source
from tilewright.emit.cuda import cuda_source
from tilewright.emit.program import Program
from tilewright.ir import Binding, Kernel, Problem
from tilewright.recipes.recipe import Recipe
from tilewright.targets import CpuTarget, Target
from tilewright.transforms.grid import copy_assigned_arguments, with_block_loops
from tilewright.transforms.jumps import remove_jumps
from tilewright.transforms.regions import split_at_barriers


def build_program(problem: Problem, recipe: Recipe, target: Target) -> Program:
    return _general(problem.kernel, target)


def _general(kernel: Kernel, target: Target) -> Program:
    entry = f"{kernel.name}_general"
    heading = [f"{kernel.name}: Tilewright's general mapping, right for any arguments and launch."]
    kernel = remove_jumps(copy_assigned_arguments(kernel))
    if isinstance(target, CpuTarget):
        kernel = split_at_barriers(with_block_loops(kernel, None, Binding.ITEMS))
        source = cpu_source(kernel, entry, heading, lanes=None, restrict=False)
    else:
        source = cuda_source(kernel, entry, heading, launch=None, alignment=1)
    return Program(source, entry, launch=None, specialisation=None)
