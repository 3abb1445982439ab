import ctypes
import errno
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tilewright.backends.host.native import load_entry
from tilewright.ir import Launch, Parameter, Scalar
from tilewright.workers.cxx import build_library
from tilewright.workers.errors import CompileError

ANSWER = 'extern "C" int answer() { return VALUE; }'


def answer(library):
    return ctypes.CDLL(str(library)).answer()


def test_a_library_is_built_once_for_each_set_of_flags(tmp_path):
    first = build_library([ANSWER], ["-DVALUE=1"], tmp_path)
    inode = first.stat().st_ino
    assert build_library([ANSWER], ["-DVALUE=1"], tmp_path).stat().st_ino == inode
    assert (answer(first), answer(build_library([ANSWER], ["-DVALUE=2"], tmp_path))) == (1, 2)


def test_a_changed_header_or_file_is_built_again(tmp_path):
    folder = tmp_path / "naïve $(name)"
    folder.mkdir()
    (folder / "outer.h").write_text('#include "inner.h"\n')
    source = folder / "main.cpp"
    source.write_text(f'#include "outer.h"\n{ANSWER}')
    for value in (3, 4):
        (folder / "inner.h").write_text(f"#define VALUE {value}\n")
        assert answer(build_library([source], [], folder / "cache")) == value
    source.write_text(ANSWER.replace("VALUE", "5"))
    assert answer(build_library([source], [], folder / "cache")) == 5


def test_an_error_gives_the_log_and_leaves_nothing(tmp_path):
    with pytest.raises(CompileError, match=r"^source0.cpp(.|\n)*VALUE") as caught:
        build_library([f"#include <stddef.h>\n{ANSWER}"], [], tmp_path)
    assert "stddef.h" not in str(caught.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
def test_a_full_disk_or_quota_is_not_blamed_on_the_code(tmp_path, monkeypatch, number):
    log = f"ld: final link failed: {os.strerror(number)}".encode()
    monkeypatch.setattr("tilewright.workers.cxx.run_within", lambda *_: (1, log))
    with pytest.raises(OSError, match=os.strerror(number)) as caught:
        build_library([ANSWER], ["-DVALUE=1"], tmp_path)
    assert caught.value.errno == number
    assert not list(tmp_path.iterdir())


def test_a_compiler_that_hangs_is_stopped(tmp_path):
    endless = "constexpr int f() { for (int i = 1;; i ^= 2) if (!i) return 0; } char a[f()];"
    flags = ["-fconstexpr-loop-limit=2000000000", "-fconstexpr-ops-limit=2000000000"]
    with pytest.raises(CompileError, match=r"stopped after 0\.2 s"):
        build_library([endless], flags, tmp_path, seconds=0.2)


@pytest.mark.parametrize(
    "damage", [lambda whole: whole[:5000], lambda _: b"", lambda whole: bytes(64) + whole[64:]]
)
def test_a_damaged_library_is_built_again(tmp_path, damage):
    library = build_library([ANSWER], ["-DVALUE=6"], tmp_path)
    library.write_bytes(damage(library.read_bytes()))
    assert answer(build_library([ANSWER], ["-DVALUE=6"], tmp_path)) == 6


def test_builds_may_share_a_cache(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        built = threads.map(lambda _: build_library([ANSWER], ["-DVALUE=7"], tmp_path), range(4))
        assert [answer(library) for library in built] == [7] * 4


def test_arguments_reach_a_program_in_their_declared_types(tmp_path):
    text = """extern "C" void echo(double* out, float x, unsigned long long big, signed char small,
                                   bool flag, const unsigned* launch) {
        out[0] = x; out[1] = big >> 60; out[2] = small; out[3] = flag;
        for (int i = 0; i < 7; ++i) out[4 + i] = launch[i];
    }"""
    types = Scalar.F32, Scalar.U64, Scalar.I8, Scalar.BOOL
    parameters = [Parameter("out", Scalar.F64, True), *(Parameter(t.name, t) for t in types)]
    kernel = load_entry(build_library([text], [], tmp_path), "echo", parameters)
    out = np.zeros(11)
    kernel.bind([out, 2, 2**64 - 1, np.int8(-3), 1], Launch((1, 2, 3), (4, 5, 6), 7))()
    assert out.tolist() == [2, 15, -3, 1, 1, 2, 3, 4, 5, 6, 7]
