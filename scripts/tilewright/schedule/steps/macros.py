"""Steps that change the kernel's text or how it is built. Each can only be a recipe's first."""

from typing import Self

from tilewright.ir import Kernel, Problem
from tilewright.problem.macros import Setting
from tilewright.schedule.steps.common import Step
from tilewright.transforms.errors import Illegal


class SetMacros(Step):
    """With no step after it, the kernel runs as it is written."""

    summary = "Set the kernel's macros: {values}."

    values: tuple[str, ...]  # each as NAME=value

    @classmethod
    def to(cls, setting: Setting) -> Self:
        return cls(tuple(f"{name}={value}" for name, value in setting.items()))

    @property
    def setting(self) -> Setting:
        return dict(pair.split("=", 1) for pair in self.values)

    def apply(self, kernel: Kernel, problem: Problem) -> Kernel:
        raise Illegal("macros are set before the kernel is parsed")


class AsText(SetMacros):
    """For a kernel that the front end refuses."""
