"""How much source the front end takes. docs/language.md states the same numbers."""

SYNTAX_NODES = 200_000  # in a kernel, with every call inlined
SYNTAX_DEPTH = 1_000
BRANCH_DEPTH = 100  # loops and branches inside each other, after inlining
CALL_DEPTH = 32
RESTARTS = 32  # fresh starts of one kernel's lowering
STRUCT_MEMBERS = 1 << 14  # with those of the structs in it
ARRAY_SCALARS = 1 << 20  # in an array that the kernel declares
RECORD_MEMBERS = 1 << 16  # in an element of an array argument, if their types differ
LAUNCH_SITES = 256  # launches and copies in a program, with every call inlined
POINTERS_IN_ARRAY = 64  # of a program, if a variable picks among them
UNROLLED_ALLOCATIONS = 64  # trips of a loop that allocates a new array in each
