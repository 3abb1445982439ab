import shlex
import shutil
import subprocess

import pytest
from tilewright.drafting.flags.cmake import CMakeLists
from tilewright.drafting.flags.host_options import HostCode
from tilewright.drafting.flags.make import Makefile
from tilewright.drafting.flags.options import flags_in

MAKEFILE = """\
include settings.mk
-include absent.mk
TILE ?= 16
TILE ?= 32
EARLY := $(LATE)1
LATE = 7
PRECISION = double
FLAGS = -DTILE=$(TILE) -DEARLY=${EARLY} \\
        -DLATE=$(LATE) $(addprefix -D,ONE TWO=2)  # -DCOMMENT
ifeq ($(strip $(PRECISION)),single)
  FLAGS += -DREAL=float
else ifneq "$(PRECISION)" "double"
  FLAGS += -DREAL=half
else
  FLAGS += -DREAL=$(PRECISION) -D'NAME="a b"'
  ifdef DEBUG
    FLAGS += -DDEBUG
  endif
endif
define UNUSED
FLAGS += -DNEVER
endef
other.o: other.cu
\tnvcc -DTILE=1 -c other.cu
k.o: k.cu
\t@nvcc $(FLAGS) -DROWS=$($(PRECISION)_rows) -c $< -o $@
"""


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_makefile_gives_the_macros_that_make_prints(tmp_path, line_end):
    (tmp_path / "settings.mk").write_text("double_rows = 4")
    (tmp_path / "k.cu").touch()
    (file := tmp_path / "Makefile").write_text(MAKEFILE)
    command = [shutil.which("make"), "-n", "k.o"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True, env={})
    macros = [word[2:].partition("=") for word in shlex.split(printed) if word.startswith("-D")]
    file.write_text(MAKEFILE, newline=line_end)
    usual = Makefile(file).offer(tmp_path / "k.cu").usual
    assert usual.define == {name: value or "1" for name, _, value in macros} and len(macros) == 8
    assert usual.macros[2].origin.endswith("Makefile:9")


def test_a_makefile_runs_nothing_and_its_unknown_values_stay_unknown(tmp_path):
    doubling = "".join(f"V{n + 1} = $(V{n}) $(V{n})\n" for n in range(60))
    flags = f"-DA=$(shell touch {tmp_path}/ran) -DB=$(UNSET) -DC=$(LOOP) -DD=$(V60) -DE=5"
    text = f"include Makefile\nV0 = x\n{doubling}LOOP = $(LOOP)\nNVCCFLAGS = {flags}"
    (file := tmp_path / "Makefile").write_text(text)
    usual = Makefile(file).offer(tmp_path / "k.cu").usual
    assert [it.value for it in usual.macros] == [None, None, None, None, "5"]
    assert not (tmp_path / "ran").exists()


def test_cmake_lists_pass_their_variables_down(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "far").mkdir()
    (tmp_path / "CMakeLists.txt").write_text("""
        project(Demo CUDA)
        option(WIDE "Use (doubles)" ON)
        set(TILE 16 CACHE STRING "")
        INCLUDE_DIRECTORIES(SYSTEM ${Demo_SOURCE_DIR}/far)
        set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -O3 -DFAST")  # -DCOMMENT
        if(NOT WIDE)
          add_definitions(-DREAL=float)
        else()
          add_definitions(-DREAL=double)
        endif()
        if(MPI_FOUND)
          add_compile_definitions(MPI)
        endif()""")
    (tmp_path / "app" / "CMakeLists.txt").write_text("""
        add_executable(own k.cu)
        add_executable(other other.cu)
        target_compile_definitions(own PRIVATE TILE=${TILE} $<$<COMPILE_LANGUAGE:CUDA>:GPU> N=${N})
        target_compile_definitions(other PRIVATE TILE=1)""")
    lists = CMakeLists([tmp_path / "CMakeLists.txt", tmp_path / "app" / "CMakeLists.txt"])
    offer = lists.offer(tmp_path / "app" / "k.cu")
    assert offer.usual.define == {"TILE": "16", "GPU": "1", "REAL": "double", "FAST": "1"}
    assert offer.usual.include == (tmp_path / "far",)
    assert [it.define for it in offer.optional] == [{"MPI": "1"}, {"TILE": "1"}]


def test_each_spelling_of_an_option(tmp_path):
    (tmp_path / "more").write_text("-DF=6")
    line = "-D A=1 --define-macro=B=2 --define-macro C -Xcompiler -O2,-DD=4 -DE=x,G=y @more"
    same = {"A": "1", "B": "2", "C": "1", "D": "4", "F": "6"}
    assert flags_in(["g++", *line.split()], tmp_path, str).define == same | {"E": "x,G=y"}
    assert flags_in(["nvcc", *line.split()], tmp_path, str).define == same | {"E": "x", "G": "y"}


HEADER = """
#ifdef OVERRIDE
#define TILE OVERRIDE
#elif defined(BIG)
#define TILE 64
#else
#define TILE (2 * HALF)
#endif
#if VERSION > 2
#define UNSURE 1
#else
#define UNSURE 2
#endif
static const float gain = 0.5f;
"""
HOST = r"""
/* Lines of a comment
   count too. */ int width = 16, depth;
void elsewhere() { int rows = 3; }
void build(int rows) {
    int later = 0, replaced = 4;
    later = atoi(text);
    replaced = measure();
    if (width > most) width /= 2;
    const char* real = "double";
    snprintf(out, sizeof out, "-D A=%d -DB=%lu "
        "-DC=%.2ff -D D=%s -DE=%d", (int) TILE, width * 2, gain, real, rows);
    stream << " -DF=" << TILE + 1 << " -DG=" << later << " -DH=" << UNSURE << std::endl;
    options += std::string(" -DI=") + std::to_string(width) + " -DJ=" STR(TILE)
        " -DEXTRA -DK=" + s.width;
    sprintf(source, "#define L %d\n#define M %d\n", HALF, replaced);
    if (fast) options += " -DSOMETIMES";
    clBuildProgram(program, 1, &device, "-DALWAYS -I.", 0, 0);
}"""


def test_host_code_is_followed_to_its_values(tmp_path):
    offer = HostCode(tmp_path / "host.cpp", [HOST, HEADER], {"HALF": "4"}).offer()
    known = {"A": "8", "B": "32", "C": "0.50f", "D": "double", "F": "9", "I": "16", "J": "8"}
    assert offer.usual.define == known | {"L": "4", "ALWAYS": "1"}
    assert [it.name for it in offer.usual.macros if it.value is None] == list("EGHKM")
    assert {"SOMETIMES": "1"} in [it.define for it in offer.optional]
    assert offer.usual.macros[0].origin.endswith("host.cpp:11")
