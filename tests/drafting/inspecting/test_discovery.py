import json
import os

import pytest
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError
from tilewright.drafting.inspecting import attempts, buildable, description, discovery
from tilewright.drafting.inspecting.inspection import as_json, as_text
from tilewright.frontend.parse import parse_kernel

SCALE = "__global__ void scale(Real* a) { a[threadIdx.x] *= 2; }\n"


@pytest.fixture(autouse=True)
def unchecked(request, monkeypatch):
    """The host's compiler takes most of the time, so only the tests of it run it."""
    if "built" not in request.node.name:
        monkeypatch.setattr(discovery, "checked", dict)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def listed(path, define=None, database=None):
    return {it["kernel"]: it for it in json.loads(as_json([path], [], define or {}, database))}


def element(kernel):
    return kernel["arguments"][0]["type"]


def test_each_program_is_compiled_once_and_host_files_not_at_all(tmp_path, monkeypatch):
    write(
        tmp_path,
        {
            "main.cpp": 'typedef double Real;\n#include "parts/scale.inl"\n#include "fill.h"',
            "other.cu": '#include "fill.h"',
            "parts/scale.inl": SCALE + "template <int N> __global__ void idle() {}",
            "fill.h": '#include "marks.h"\nENTRY void fill(int* a) { a[0] = 1; }',
            "marks.h": "#define ENTRY __global__",
            "host.cxx": '__global__ void fill(int*);\nauto text = "__global__ void no() {}";',
        },
    )
    compiled, real = [], attempts.find_kernels
    monkeypatch.setattr(attempts, "find_kernels", lambda *it: compiled.append(it[0]) or real(*it))
    found = discovery.Search([tmp_path], [], {}, None, description.as_object).kernels(cores=0)
    sources = {it.description["kernel"]: it.description.get("source") for it in found}
    assert sources.pop("idle") is None
    assert sources == {"fill": str(tmp_path / "other.cu"), "scale": str(tmp_path / "main.cpp")}
    assert sorted(file.name for file in compiled) == ["main.cpp", "other.cu"]


def test_a_fragment_is_judged_through_its_includer(tmp_path):
    hard = '__global__ void hard(Real* a) { a[0] = 1; asm("exit;"); }'
    main = 'typedef double Real;\n#include "kernels.cu"\n__global__ void own(int* a) {}'
    write(tmp_path, {"kernels.cu": SCALE + hard, "main.cu": main})
    in_folder, alone = listed(tmp_path), listed(tmp_path / "kernels.cu")
    assert list(alone) == ["scale", "hard"] and in_folder["own"]["accepted"]
    for found in in_folder, alone:
        assert element(found["scale"]) == "float64" and "asm" in found["hard"]["reason"]


def test_headers_come_from_the_build_and_shared_folders_but_not_another_program(tmp_path):
    lost = "__global__ void lost(Own* a) {}"
    write(
        tmp_path,
        {
            ".git/HEAD": "",
            "apps/one/main.cu": f'#include "kernels.h"\n#include "own.h"\n{lost}',
            "apps/one/Makefile": "TWIN = ../twin\nCXXFLAGS = -I$(TWIN)",
            "apps/twin/kernels.h": "#include <real.h>\n" + SCALE,
            "apps/two/own.h": "typedef int Own;",
            "common/inc/real.h": "typedef double Real;",
        },
    )
    found = listed(tmp_path / "apps/one")
    folders = [os.path.realpath(it) for it in found["scale"]["include"]]
    assert folders == [str(tmp_path / "apps/twin"), str(tmp_path / "common/inc")]
    assert not found["lost"]["accepted"] and "own.h" in found["lost"]["hint"]


def test_a_makefiles_macros_mend_a_refusal_and_replace_a_default(tmp_path):
    sized = "#ifndef N\n#define N 1\n#endif\n__global__ void sized(int* a) { a[N] = 0; }"
    makefile = "T = double\nall:\n\tnvcc -DReal=$(T) -DN=8 -DUNUSED $(SOURCES)"
    write(tmp_path, {"k.cu": SCALE, "sized.cu": sized, "Makefile": makefile})
    text = as_text([tmp_path], [], {})
    assert "define: Real=double (from " in text and "UNUSED" not in text
    assert "define: N=8 (from " in text and "int32[9]" in text
    assert element(listed(tmp_path / "k.cu", {"Real": "int"})["scale"]) == "int32"


def test_the_hosts_options_give_values_or_name_the_place(tmp_path):
    kernels = """
        #ifdef WIDE
        #define Real double
        #endif
        kernel void known(global Real* a) { a[TILE] = 0; }
        kernel void unknown(global int* a) { a[ROWS] = 0; }"""
    host = """enum { A };
        #define TILE 12
        void build(int rows, bool wide) {
            sprintf(options, "-D TILE=%d -D ROWS=%d", TILE, rows);
            if (wide) strcat(options, " -DWIDE");
        }"""
    write(tmp_path, {"k.cl": kernels, "host.c": host})
    found = listed(tmp_path / "k.cl")
    assert found["known"]["define"] == {"TILE": "12", "WIDE": "1"}
    assert "`ROWS` is passed with `-D` at" in found["unknown"]["reason"]
    assert "host.c:4" in found["unknown"]["reason"] and "-D ROWS=" in found["unknown"]["hint"]


def test_a_database_always_applies_and_its_flags_make_a_config(tmp_path):
    kernel = """
        #include <real.h>
        #include "settings.h"
        #ifdef GONE
        #error it was undefined
        #endif
        __global__ void k(Real* a, Count* b) { a[FIRST] = b[TWICE(SECOND)]; }"""
    settings = "#define TWICE(x) (2 * (x))\ntypedef int Count;"
    command = "nvcc --options-file flags.rsp -DFIRST=1,SECOND=2 -DGONE -U GONE -include settings.h"
    entry = {"directory": ".", "file": "../src/k.cu", "command": command}
    write(
        tmp_path,
        {
            "src/k.cu": kernel,
            "far/real.h": "typedef double Real;",
            "far/settings.h": f"#ifndef S_H\n#define S_H\n{settings}\n#endif",
            "toolkit/cuda_runtime.h": "#error not ours",
            "build/flags.rsp": '-isystem "../far" -I../toolkit',
            "build/compile_commands.json": json.dumps([entry]),
        },
    )
    found = listed(tmp_path / "src", {"FIRST": "6"})["k"]
    assert found["define"] == {"FIRST": "6", "SECOND": "2", "TWICE(x)": "(2 * (x))"}
    assert [it["shape"] for it in found["arguments"]] == [["7"], ["5"]]
    config = {key: found[key] for key in ("source", "entry", "define")}
    config |= {"include": list(map(os.path.abspath, found["include"]))}
    config |= {"launch": {"grid": [1], "block": [1]}}
    (tmp_path / "config.yaml").write_text(json.dumps({"kernels": {"k": config}}))
    spec = load_config(tmp_path / "config.yaml").kernels["k"]
    assert parse_kernel(spec.source, spec.entry, spec.include, spec.define).entry == "k"


def test_a_header_takes_the_flags_of_its_includer_in_the_database(tmp_path):
    entry = {"directory": str(tmp_path), "file": "m.cu", "arguments": ["cc", "-DReal=double"]}
    header = "#ifndef Real\n#define Real float\n#endif\n" + SCALE
    write(tmp_path, {"k.h": header, "m.cu": '#include "k.h"', "db.json": json.dumps([entry])})
    assert element(listed(tmp_path / "k.h", database=tmp_path / "db.json")["scale"]) == "float64"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[{}\n{}]", "json:2:1: this is not JSON"), ("{}", "a list"), ("[1]", "entry 1 needs")],
)
def test_a_broken_database_is_an_error_only_if_it_was_named(tmp_path, capsys, text, cause):
    write(tmp_path, {"compile_commands.json": text, "host.cpp": ""})
    with pytest.raises(ConfigError, match=cause):
        listed(tmp_path, database=tmp_path)
    assert listed(tmp_path) == {} and "ignored: " in capsys.readouterr().err


def test_a_fault_of_ours_costs_one_kernel_or_one_file(tmp_path, monkeypatch):
    write(tmp_path, {f"{n}.cu": f"__global__ void {n}(int* a) {{}}" for n in "abcd"})
    find, describe = attempts.find_kernels, description._described
    faults = {"a": lambda *_: os._exit(1), "b": lambda *_: 1 / 0}
    monkeypatch.setattr(attempts, "find_kernels", lambda *it: faults.get(it[0].stem, find)(*it))
    monkeypatch.setattr(description, "_described", lambda it: {"d": describe}[it.entry](it))
    found = listed(tmp_path)
    assert ["internal error" in it["reason"] for it in found.values()] == [True, True, True, False]
    assert found["b"]["reason"].startswith(f"{tmp_path / 'b.cu'}:1:17: ")


def test_a_kernel_that_can_not_be_built_is_refused_at_its_line(tmp_path, monkeypatch):
    """A flag makes the host's compiler disagree with clang about one kernel."""
    monkeypatch.setattr(buildable, "KERNEL_FLAGS", (*buildable.KERNEL_FLAGS, "-Dclash=+"))
    monkeypatch.setattr(buildable, "_ALONE", 0)
    kernels = "__global__ void good(int* a) {}\n__global__ void bad(int* a) {\nint clash = 0; }"
    write(tmp_path, {"k.cuh": kernels, "main.cu": '#include "k.cuh"'})
    found = listed(tmp_path)
    assert found["good"]["accepted"]
    assert found["bad"]["reason"].startswith(f"{tmp_path / 'k.cuh'}:3:")
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert listed(tmp_path)["bad"]["accepted"]


@pytest.mark.parametrize(("name", "head"), [("k.cu", "__global__ void"), ("k.cl", "kernel void")])
def test_a_file_is_built_a_few_times_however_many_kernels_it_has(tmp_path, monkeypatch, name, head):
    write(tmp_path, {name: "".join(f"{head} k{n}(int n) {{}}\n" for n in range(12))})
    texts, check = [], buildable._check_syntax
    monkeypatch.setattr(buildable, "_ALONE", 1)
    monkeypatch.setattr(buildable, "_check_syntax", lambda text: texts.append(text) or check(text))
    found = discovery.kernels_of(tmp_path / name, [], {})
    assert [it.stage for it in found] == [attempts.Stage.ACCEPTED] * 12 and len(texts) == 2


def test_a_kernel_is_built_with_the_standard_library(tmp_path):
    kernel = "__global__ void k(int* a) { a[0] = std::numeric_limits<int>::max(); }"
    write(tmp_path, {"k.cu": f"#include <limits>\n{kernel}"})
    assert listed(tmp_path)["k"]["reason"] == ""
