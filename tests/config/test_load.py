from pathlib import Path

import pytest
from tilewright.config.load import load_config
from tilewright.config.model import json_schema
from tilewright.diagnostics import ConfigError
from tilewright.problem.spec import Tolerance, from_json, to_json

ROOT = Path(__file__).parents[2]
CLEAN = """\
budget: 8
kernels:
  scale:
    source: scale.cu
    scalars: {N: 1000000, a: 0.5}
    launch: {threads: [N], block: [256]}
    arrays:
      x: {shape: [N], range: [0, 1]}
      y: {shape: [N], tolerance: {relative: 0.00001}}
"""


@pytest.fixture
def load(tmp_path):
    folder = tmp_path / "my kernels"
    folder.mkdir()
    (folder / "scale.cu").touch()

    def load(content):
        path = folder / "config.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(path)

    return load


def test_defaults_and_paths(load, tmp_path):
    config = load(CLEAN)
    spec = config.kernels["scale"]
    assert (config.targets, config.budget, config.seed) == (None, 8, 0)
    assert spec.source == tmp_path / "my kernels" / "scale.cu"
    assert spec.scalars == {"N": 1000000, "a": 0.5}
    assert spec.arrays["y"].tolerance == Tolerance(relative=1e-5)
    assert from_json(to_json(spec)) == spec


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        "# größe 大小\n" + CLEAN,
        CLEAN.replace("1000000", "1e6").replace("0.00001", "1e-5").replace("0.5", ".5"),
        CLEAN.replace("1000000", "1.0e+6"),
        CLEAN.replace("1000000", "1_000_000"),
        CLEAN.replace("1000000", "'1000 * 1000'"),
        CLEAN.replace("[256]", "256"),
        CLEAN.replace("budget: 8", "budget: 8e0"),
        CLEAN.replace("x: {shape: [N],", "x: {<<: &same {shape: [N]},").replace(
            "y: {shape: [N],", "y: {<<: *same,"
        ),
    ],
    ids=range(11),
)
def test_other_spellings_give_the_same_config(load, content):
    config, clean = load(content), load(CLEAN)
    assert config.budget == clean.budget
    assert to_json(config.kernels["scale"]) == to_json(clean.kernels["scale"])


def test_names_that_yaml_takes_for_booleans_stay_names(load):
    spec = load(CLEAN.replace("x:", "on:").replace("N", "no")).kernels["scale"]
    assert spec.arrays["on"].shape == ("no",)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("budget", "budgte", 1, "Did you mean `budget`"),
        ("launch", "lanch", 6, "Did you mean `launch`"),
        ("block", "blocks", 6, "Did you mean `block`"),
        ("range", "rnage", 8, "Did you mean `range`"),
        ("relative", "relativ", 9, "Did you mean `relative`"),
        ("budget: 8", "budget: 0", 1, "greater than or equal to 1"),
        ("budget: 8", "budget: many", 1, "`many` is not a whole number"),
        ("budget: 8", "budget:", 1, "the value is missing"),
        ("budget: 8", "targets: [cpu, gpu]", 1, "no target `gpu`"),
        ("budget: 8", "targets: [cuda:sm_20]", 1, "cuda:sm_80"),
        ("budget: 8", "targets: [dps]", 1, "there is no target `dps`"),
        ("budget: 8", "cpu: {vector_bytes: 48}", 1, "expected 16, 32 or 64"),
        ("budget: 8", "cpu: {l1_byte: 32768}", 1, "l1_bytes"),
        ("budget: 8", "cpu: {l2_bytes: 512}", 1, "greater than or equal to 4096"),
        ("budget: 8", "dsp: {description: gone.toml}", 1, "there is no file"),
        ("    arrays", "    math: fast\n    arrays", 7, "'relaxed' or 'strict'"),
        ("    source: scale.cu\n", "", 3, "give one of `source`, `source_text` and `mechanism`"),
        ("    launch", "    mechanism: scale.cu\n    launch", 6, "give one of `source`"),
        ("source: scale.cu", "mechanism: scale.cu", 6, "launch: this key doesn't go with"),
        ("    launch", "    quantity: viscosity\n    launch", 6, "doesn't go with `source`"),
        ("source: scale.cu", "source_text: scale.cu", 4, "name goes under `source`"),
        ("budget: 8", "planner: best", 1, "'ilp', 'greedy' or 'none'"),
        ("budget: 8", "seconds: 0", 1, "greater than 0"),
        ("budget: 8", "priors: [gone]", 1, "there is no folder"),
        ("budget: 8", "sharing: {s: {kernels: [scale, scael]}}", 1, "Did you mean `scale`"),
        ("budget: 8", "sharing: {s: {kernels: [scale, scale]}}", 1, "given twice"),
        ("budget: 8", "sharing: {..: {kernels: [a, b]}}", 1, "becomes a folder"),
        ("scale.cu", "scael.cu", 4, "Did you mean `scale.cu`"),
        ("scale.cu", "config.yaml", 4, "must end in .cu"),
        ("scale.cu", "x" * 5000, 4, "there is no file"),
        ("      y:", "      x:", 9, "given twice, first on line 8"),
        ("  scale:", "  figures:", 3, "no kernel may be named"),
        ("  scale:", "  ../up:", 3, "becomes a folder's"),
        ("  scale:", "  $(true):", 3, "becomes a folder's"),
        ("  scale:", "  <script>:", 3, "becomes a folder's"),
        ("x: {shape: [N]", "x: {shape: [n]", 8, "Did you mean `N`"),
        ("x: {shape: [N]", "x: {shape: [-N]", 8, "can't be negative"),
        ("x: {shape: [N]", "x: {shape: [N, N, N]", 8, "over the limit"),
        ("1000000", "1,000,000", 5, "with no comma"),
        ("x: {shape: [N]", "x: {shape: [1,000]", 8, "comma"),
        ("range: [0, 1]", "range: [1, 1]", 8, "is empty"),
        ("range: [0, 1]", "range: [0]", 8, "at least 2"),
        ("range: [0, 1]", "range: [0, 1], fill: 0", 8, "only one of"),
        ("range: [0, 1]", "offset: N", 8, "the array has only 1000000 elements"),
        ("range: [0, 1]", "offset: -1", 8, "can't be negative"),
        ("range: [0, 1]", "fill: 0, absent: true", 8, "null pointer, so it has no `fill`"),
        ("shape: [N], range", "range", 8, "shape: this key is missing"),
        ("range: [0, 1]", "file: x.npy", 8, "there is no file"),
        ("1000000", "FILL_IN", 5, "still has to be filled in"),
        ("[256]", "[64, 64]", 6, "4096 threads"),
        ("threads: [N]", "threads: [N], grid: [1]", 6, "either `threads` or `grid`"),
        ("    launch", "\tlaunch", 6, "not tabs"),
        ("budget: 8", "budget:\xa08", 2, "Line 1 has a no-break space"),
        ("budget: 8", "budget: " + "[" * 5000, 1, "16 levels"),
        ("budget: 8", "budget: &loop [*loop]", 1, "16 levels"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_mistake_names_its_line_and_cause(load, old, new, line, cause):
    with pytest.raises(ConfigError) as caught:
        load(CLEAN.replace(old, new))
    assert f"config.yaml:{line}:" in str(caught.value)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("- a", "expected a mapping"),
        ("kernels: {}", "at least 1"),
        (CLEAN.replace("launch", "lanch").replace("\n", "\r"), r":6:5: .*\n    lanch: "),
        (b"# caf\xe9\n", "not UTF-8"),
        ("#" * 2_000_000, "over the limit"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9)),
            "too large",
        ),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_config_is_refused(load, content, cause):
    with pytest.raises(ConfigError, match=cause):
        load(content)


def test_the_schema_is_that_of_the_model():
    assert (ROOT / "workflow/schemas/config.schema.json").read_text() == json_schema() + "\n"


def test_the_examples_load():
    assert len(load_config(ROOT / "config/config.yaml").kernels) == 5


def with_keys(text):
    return CLEAN.replace("    launch:", f"    {text}\n    launch:")


def test_sizes_are_tuned_once_each_and_derived_scalars_follow_them(load):
    text = with_keys("sizes: [{N: 1e3}, {N: 1000}, {N: 1e6}, {N: 7}]\n    fixed: a")
    config = load(text.replace("a: 0.5", "a: 0.5, half: N / 2"))
    halves = {name: spec.scalars["half"] for name, spec in config.sizes.items()}
    assert halves == {"scale@N_1000": 500, "scale@N_7": 3}
    assert {spec.fixed for spec in [*config.sizes.values(), config.spec("scale")]} == {("a",)}


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("sizes: [{n: 5}]", "`n` is not under `scalars`"),
        ("sizes: [{N: -5}]", "-5"),
        ("sizes: [{N: many}]", "many"),
        ("fixed: [M]", "`M` is not under `scalars`"),
    ],
)
def test_a_mistake_in_sizes_or_fixed_is_placed(load, key, cause):
    with pytest.raises(ConfigError, match=rf"config\.yaml:6:.*{cause}"):
        load(with_keys(key))
