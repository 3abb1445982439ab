import pytest
from tilewright.config.load import load_config
from tilewright.config.macros import check_files, other_settings, own_setting
from tilewright.config.spec import from_json, to_json
from tilewright.diagnostics import ConfigError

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
