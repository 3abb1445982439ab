"""Writes shuffles as accesses to shared memory, so that the later passes know one way to talk.

    b = shuffle_down(a, 4)
becomes
    passed[t] = a;  sync;  b = passed[t % 32 + 4 < 32 ? t + 4 : t];  sync
"""

from dataclasses import replace

from tilewright import ir
from tilewright.ir.build import Names, cast, scalar_of, wide
from tilewright.ir.walk import rewrite_each
from tilewright.transforms.errors import Illegal
from tilewright.transforms.undo.threads import Threads, parts_of, with_work


def without_shuffles(kernel: ir.Kernel) -> ir.Kernel:
    _, digits, work = parts_of(kernel)
    threads, names, buffers = Threads(digits), Names(kernel), list(kernel.buffers)

    def rule(stmt: ir.Warp) -> ir.Body:
        if stmt.op == "sync":
            return (stmt,)
        if not (stmt.result and stmt.value and stmt.lane) or threads.count % ir.WARP_SIZE:
            raise Illegal("votes, and the shuffles of a partial warp, are not undone")
        type, sync = scalar_of(stmt.value.type), ir.Warp("sync", mask=stmt.mask)
        buffers.append(ir.Buffer(names.fresh("passed"), type, ir.Space.SHARED, threads.count))
        taken = ir.Load(buffers[-1].name, _source(stmt, stmt.lane, threads.number), type)
        given = ir.Store(taken.array, threads.number, stmt.value, position=stmt.position)
        got = ir.Assign(stmt.result, cast(taken, stmt.result.type), position=stmt.position)
        return given, sync, got, sync

    work = rewrite_each(ir.Warp, work, rule)
    return with_work(replace(kernel, buffers=tuple(buffers)), work)


def _source(shuffle: ir.Warp, operand: ir.Expr, thread: ir.Expr) -> ir.Expr:
    width = shuffle.width
    first = wide("*", wide("/", thread, width), width)
    lane, distance = wide("%", thread, width), wide("&", operand, ir.WARP_SIZE - 1)
    match shuffle.op:
        case "shuffle":
            other = wide("&", distance, wide("-", width, 1))
        case "shuffle_up":
            other = ir.Select(wide(">=", lane, distance), wide("-", lane, distance), lane)
        case "shuffle_down":
            later = wide("+", lane, distance)
            other = ir.Select(wide("<", later, width), later, lane)
        case _:
            match operand, width:
                case ir.Const(pattern), ir.Const(lanes) if 0 <= pattern < lanes:
                    return wide("+", first, wide("^", lane, operand))
            partner = wide("^", thread, distance)
            return ir.Select(wide("<", partner, wide("+", first, width)), partner, thread)
    return wide("+", first, other)
