import pytest
from tilewright.config.load import load_config
from tilewright.diagnostics import ConfigError
from tilewright.frontend.parse import parse_kernel
from tilewright.problem.macros import (
    at_architecture,
    check_files,
    other_settings,
    own_setting,
    with_setting,
)
from tilewright.problem.spec import from_json, to_json

CONFIG = """\
kernels:
  k:
    source: k.cu
    scalars: {N: 96}
    parameters: {TILE: [8, 16, 32, 64], STEP: [1, 2]}
    constraints: ["N % TILE == 0"]
    launch: {threads: [N], block: [TILE]}
    arrays:
      x: {shape: [N]}
"""
BODY = "__global__ void k(float* x) { x[threadIdx.x] = TILE * STEP; }\n"


@pytest.fixture
def load(tmp_path):
    def load(source=BODY, config=CONFIG):
        (tmp_path / "k.cu").write_bytes(source.encode())
        (tmp_path / "config.yaml").write_text(config)
        return load_config(tmp_path / "config.yaml", tmp_path / "results").kernels["k"]

    return load


def test_the_settings_are_those_that_meet_the_constraints(load):
    spec = load()
    assert own_setting(spec) == {"TILE": "8", "STEP": "1"}
    others = sorted((int(s["TILE"]), int(s["STEP"])) for s in other_settings(spec))
    assert others == [(8, 2), (16, 1), (16, 2), (32, 1), (32, 2)]
    assert from_json(to_json(spec)) == spec


@pytest.mark.parametrize(
    "definition",
    [
        "#define TILE 16\n",
        "\ufeff#define TILE 16\r\n",
        "  # define TILE (4 * 4) // größe\n",
        "#define TILE 16 /* two\nlines */\n",
        "#define TILE /* floats */ 16\n",
        "#define TILE \\\n    16\n",
        '#define FILES "data/*"\n#define TILE 16 /* floats */\n',
        "#ifdef WIDE\n#define TILE WIDE\n#else\n#define TILE 16\n#endif\n",
    ],
)
def test_the_source_gives_the_baseline_and_overrides_no_setting(load, tmp_path, definition):
    spec = load(definition + BODY)
    assert (spec.define["TILE"], spec.scalars["TILE"]) == ("16", 16)
    assert "define TILE" not in spec.source_text and "16" not in spec.source_text
    assert spec.source_text.splitlines().index(BODY.strip()) == definition.count("\n")
    assert spec.include == (tmp_path,)


def test_a_definition_in_a_comment_is_none(load):
    old = "/* It was:\n#define TILE 32\n*/\n"
    spec = load("#define TILE 16\n" + old + BODY)
    assert (spec.define["TILE"], spec.source_text) == ("16", "\n" + old + BODY)


@pytest.mark.parametrize("guard", ["#ifndef TILE", "#if !defined(TILE)", "#ifndef TILE\n// floats"])
def test_a_guarded_definition_needs_no_copy(load, tmp_path, guard):
    spec = load(f"{guard}\n#define TILE 32\n#endif\n#define TILES 3\n{BODY}")
    assert (spec.source, spec.source_text) == (tmp_path / "k.cu", None)
    assert own_setting(spec) == {"TILE": "32", "STEP": "1"}


def test_define_gives_the_baseline_before_the_source(load):
    spec = load("#define TILE 16\n" + BODY, CONFIG + "    define: {TILE: 32}\n")
    assert (spec.define["TILE"], spec.scalars["TILE"]) == ("32", 32)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("N % TILE == 0", "TILE > N", "meets the constraint `TILE > N`"),
        ("N % TILE == 0", "TILES > 1", "Did you mean `TILE`"),
        ("shape: [N]", "shape: [N / TILE]", "`TILE` can't size one"),
        ("STEP:", "2STEP:", "not a C name"),
        ("    parameters: {TILE: [8, 16, 32, 64], STEP: [1, 2]}\n", "", "need this key"),
        ("[1, 2]", "['range(100000)']", "the limit is 250,000"),
    ],
)
def test_mistakes_are_named(load, old, new, cause):
    with pytest.raises(ConfigError) as error:
        load(config=CONFIG.replace(old, new))
    assert cause in str(error.value)
    assert "config.yaml:" in str(error.value)


def test_a_parameter_that_could_change_nothing_is_refused(load, tmp_path):
    spec = load(BODY.replace("STEP", "2"))
    with pytest.raises(ConfigError, match="uses the parameter `STEP`"):
        check_files(spec, [spec.source])
    (header := tmp_path / "sizes.h").write_text("\n#define STEP 2\n")
    with pytest.raises(ConfigError, match=r"sizes\.h:2:1.*override every value"):
        check_files(spec, [spec.source, header])


SOURCES = {
    "inactive branch": ("#if 1\n#define TILE 16\n#else\n#define TILE 8\n#endif\n", "16"),
    "formula": ("#define TILE (2 * HALF)\n#define HALF (1 << 3)\n", "16"),
    "no brackets": ("#define TILE 8 + 8\n", "8 + 8"),
    "unsigned": ("#define TILE 16u\n", "16u"),
    "choice": ("#define TILE (__CUDACC_VER_MAJOR__ > 8 ? 16 : 8)\n", "16"),
    "header": ('#include "sizes.h"\n', "16"),
    "redefined": ("#define TILE 8\n#undef TILE\n#define TILE 16\n", "16"),
    "another parameter": ("#define TILE (16 * STEP)\n", "16"),
    "the config's macro": ("#if WIDE\n#define TILE 16\n#else\n#define TILE 8\n#endif\n", "16"),
    "another kernel": (
        "#define TILE 8\n__global__ void j(int* a) { *a = TILE; }\n#undef TILE\n#define TILE 16\n",
        "16",
    ),
}


@pytest.mark.parametrize("case", SOURCES)
def test_the_baseline_is_what_the_preprocessor_gives_the_kernel(load, tmp_path, case):
    before, value = SOURCES[case]
    after = "#undef TILE\n#define TILE 64\nint main() { return TILE; }\n"
    (tmp_path / "sizes.h").write_text("#ifndef TILE\n#if 1\n#define TILE 0x10\n#endif\n#endif\n")
    spec = load(before + BODY + after, CONFIG + "    entry: k\n    define: {WIDE: yes}\n")
    assert (spec.define["TILE"], spec.scalars["TILE"]) == (value, 16)
    check_files(spec, [tmp_path / "sizes.h", written(spec)])


def written(spec):
    spec.source.parent.mkdir(parents=True, exist_ok=True)
    if spec.source_text:
        spec.source.write_text(spec.source_text)
    return spec.source


def test_the_baseline_follows_the_architecture(load):
    spec = load(
        "#if __CUDA_ARCH__ >= 900\n#define TILE 32\n#else\n#define TILE 16\n#endif\n" + BODY
    )
    spec = from_json(to_json(spec))
    tiles = [at_architecture(spec, number).scalars["TILE"] for number in (750, 890, 900, 1100)]
    assert (spec.define["TILE"], tiles) == ("16", [16, 16, 32, 32])


@pytest.mark.parametrize(
    ("before", "cause"),
    [
        ('#include "absent.h"\n#ifndef TILE\n#define TILE 8\n#endif\n', "a missing header might"),
        ("#define TILE 8\nconst int n = TILE;\n#undef TILE\n#define TILE 16\n", "as 8 and as 16"),
    ],
)
def test_a_baseline_that_is_not_known_is_asked_for(load, before, cause):
    with pytest.raises(ConfigError, match=cause):
        load(before + BODY)
    assert load(before + BODY, CONFIG + "    define: {TILE: 32}\n").define["TILE"] == "32"


def test_a_template_parameter_may_share_its_argument_name(load):
    source = "template <class Real = float, unsigned TILE = 4>\n" + BODY.replace(
        "TILE * STEP", "TILE"
    )
    config = CONFIG.replace("STEP: [1, 2]", "STEP: [1, 2], Real: [float, int]")
    spec = load(source, config + "    entry: k<Real, TILE>\n")
    spec = with_setting(spec, {"TILE": "32", "STEP": "2", "Real": "int"})
    assert (spec.entry, spec.define) == ("k<int, 32>", {"STEP": "2"})
    assert own_setting(spec) == {"TILE": "32", "STEP": "2", "Real": "int"}
    assert parse_kernel(spec.source, spec.entry, (), spec.define).kernel.body[0].value.value == 32


def test_yaml_words_reach_the_preprocessor_as_numbers(load):
    given = (
        "{A: True, B: off, C: YES, D: 'True', E: NULL, F: ~, G: 1_000, H: 1.0f, I: 0x10, J: true}"
    )
    config = CONFIG.replace("[1, 2]", "[On, False], ONE: yes, MIXED: [1, 2.5]")
    spec = load("#define YES 1\n" + BODY, config + f"    define: {given}\n")
    values = ["1", "0", "1", "True", "NULL", "1", "1000", "1.0f", "0x10", "true"]
    assert [spec.define[name] for name in "ABCDEFGHIJ"] == values
    assert own_setting(spec) == {"TILE": "8", "STEP": "1", "ONE": "1", "MIXED": "1"}
    assert {setting["STEP"] for setting in other_settings(spec)} == {"0", "1"}


@pytest.mark.parametrize("own", ["#define NO 5\n", "enum Gas { CO, NO };\n"])
def test_a_yaml_word_that_the_source_has_too_is_asked_about(load, own):
    with pytest.raises(ConfigError, match=r'(?s)config.yaml:10:.*or "NO" for the name'):
        load(own + BODY, CONFIG + "    define: {GAS: NO}\n")
    assert load(own + BODY, CONFIG + '    define: {GAS: "NO"}\n').define["GAS"] == "NO"
