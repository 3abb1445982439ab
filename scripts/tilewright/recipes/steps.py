"""The steps of a recipe. Each names a transform and holds its arguments."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from tilewright.ir import Kernel, Problem

STEPS: dict[str, type["Step"]] = {}


@dataclass(frozen=True)
class Step(ABC):
    def __init_subclass__(cls) -> None:
        STEPS[cls.name()] = cls

    @classmethod
    def name(cls) -> str:
        return cls.__name__.lower()

    @abstractmethod
    def apply(self, kernel: Kernel, problem: Problem) -> Kernel: ...

    @abstractmethod
    def describe(self) -> str: ...
