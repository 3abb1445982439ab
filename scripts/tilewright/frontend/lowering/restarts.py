"""What lowering learns too late, and so starts again with.

An array's number type and a variable's storage are chosen where they are declared. A later cast,
or a pointer that changes arrays, can show that the choice was wrong.
"""

from dataclasses import dataclass, field

from tilewright.ir import Scalar


@dataclass
class Requirements:
    """Arrays and variables go by their names in the source, so namesakes are treated alike."""

    units: dict[str, Scalar] = field(default_factory=dict)  # the type that an array is held in
    in_memory: set[str] = field(default_factory=set)  # variables that are used as bytes or arrays
    changed: set[str] = field(default_factory=set)  # members of arguments, and `?:`, assigned to
    tests_null: bool = False  # of pointer variables that change
    groups: list[set[str]] = field(default_factory=list)  # arrays that one pointer moves between
    tried: set[tuple[str, Scalar]] = field(default_factory=set)  # every unit so far

    def merge(self, new: "Requirements") -> bool:
        """False if nothing is new, or if it would undo an earlier requirement."""
        before = repr(self)
        for name, unit in new.units.items():
            if (name, unit) in self.tried:
                return False
            self.units[name] = unit
            self.tried.add((name, unit))
        self.in_memory |= new.in_memory
        self.changed |= new.changed
        self.tests_null |= new.tests_null
        for group in new.groups:
            if not any(group <= known for known in self.groups):
                joined = group.union(*(known for known in self.groups if known & group))
                self.groups = [*(known for known in self.groups if not known & group), joined]
        return repr(self) != before
