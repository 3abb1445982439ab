"""The structs of `native/executor.h`, which explains their fields."""

from ctypes import (
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_double,
    c_int64,
    c_uint32,
    c_uint64,
    c_void_p,
)

Triple = c_uint32 * 3
MAX_HAZARDS = 1024


class Array(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("begin", c_void_p),
        ("bytes", c_uint64),
        ("item_bytes", c_uint64),
        ("marks", c_void_p),
        ("all_marks", c_void_p),
        ("counts", c_void_p),
        ("digest", c_void_p),
    )


class Job(Structure):
    _fields_ = (
        ("kernel", c_void_p),
        ("arguments", POINTER(c_void_p)),
        ("arrays", POINTER(Array)),
        ("array_count", c_uint64),
        ("grid", Triple),
        ("block", Triple),
        ("shared_bytes", c_uint64),
        ("blocks", c_void_p),
        ("block_count", c_uint64),
        ("backward", c_uint64),
        ("warp_seed", c_uint64),
        ("watched", c_uint64),
        ("counted", c_uint64),
        ("work_limit", c_uint64),
        ("workers", c_uint64),
        ("timeout_seconds", c_double),
        ("clock_seconds", c_double),
        ("garbage", c_int64),
        ("garbage_site", c_uint64),
        ("saw_garbage", c_void_p),
        ("is_program", c_uint64),
        ("all_threads", c_void_p),
    )


class Report(Structure):
    _fields_ = (
        ("fault", c_uint64),
        ("detail", c_int64),
        ("code_offset", c_uint64),
        ("work_before", c_uint64),
        ("block", Triple),
        ("thread", Triple),
        ("launch_offset", c_uint64),
        ("array", c_char * 128),
    )


class Outcome(Report):
    _fields_ = (  # type: ignore[assignment]  # ctypes puts them after those of the base
        ("blocks_started", c_uint64),
        ("work", c_uint64),
        ("wavefronts", c_uint64),
        ("ideal_wavefronts", c_uint64),
        ("barriers", c_uint64),
        ("named_barriers", c_uint64),
        ("hands_over", c_uint64),
        ("launches", c_uint64),
        ("of_allocations", c_uint64 * 3 * 2),
        ("hazard_count", c_uint64),
        ("hazards", Report * MAX_HAZARDS),
    )
