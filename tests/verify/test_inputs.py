import numpy as np
import pytest
from originals import reference_for
from tilewright.diagnostics import ConfigError


def reference(type="float", seed=0, **fields):
    text = f"__global__ void k(const {type}* a, const float* b, int N) {{}}"
    arrays = {"a": {"shape": [2, "N"], **fields}, "b": {"shape": [2, "N"]}}
    launch = {"threads": [1], "block": [1]}
    return reference_for(text, scalars={"N": 500}, launch=launch, arrays=arrays, seed=seed)


def test_the_seed_decides_the_inputs():
    first, again, other = (reference(seed=seed).inputs.arrays() for seed in (1, 1, 2))
    assert (first["a"] == again["a"]).all()
    assert (first["a"] != first["b"]).any()
    assert (first["a"] != other["a"]).any()
    assert (first["a"] != reference(seed=1).fresh().inputs.arrays()["a"]).any()
    assert -1 <= first["a"].min() < -0.9 < 0.9 < first["a"].max() < 1


@pytest.mark.parametrize(
    ("type", "fields", "values"),
    [
        ("int", {"range": ["N - 2", "N"]}, {498, 499}),
        ("unsigned char", {"range": [254, 256]}, {254, 255}),
        ("bool", {"range": [0, 2]}, {False, True}),
        ("float", {"range": [1, 1 + 2**-23]}, {1}),
        ("unsigned long long", {"fill": 2**63 - 1}, {2**63 - 1}),
        ("double", {"fill": "inf"}, {np.inf}),
    ],
)
def test_contents_keep_to_their_range(type, fields, values):
    assert set(reference(type, **fields).inputs.arrays()["a"].ravel().tolist()) == values


@pytest.mark.parametrize(
    ("type", "fields", "message"),
    [
        ("unsigned", {"range": [-1, 5]}, "arrays.a.range: unsigned can't hold -1"),
        ("short", {"fill": 40000}, "arrays.a.fill: short can't hold 40000"),
        ("float", {"fill": 1e39}, "float can't hold"),
        ("int", {"range": ["N", 500]}, "not empty"),
        ("int", {}, "arrays.a: the kernel reads this integer array"),
    ],
)
def test_impossible_contents_are_refused(type, fields, message):
    with pytest.raises(ConfigError, match=message):
        reference(type, **fields).validate()


def test_a_file_is_read_in_its_own_order_and_is_part_of_the_key(tmp_path):
    values = np.asfortranarray(np.arange(1000, dtype=np.float32).reshape(2, 500))
    np.save(tmp_path / "a.npy", values)
    first = reference(file=tmp_path / "a.npy")
    assert (first.inputs.arrays()["a"] == values).all()
    assert first.key == first.fresh().key
    np.save(tmp_path / "a.npy", -values)
    assert first.key != first.fresh().key


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: None, "No such file"),
        (lambda file: file.write_text("1, 2, 3"), "not a whole .npy file"),
        (lambda file: file.touch(), "not a whole .npy file"),
        (lambda file: np.save(file, np.array([{}])), "not a whole .npy file"),
        (
            lambda file: np.save(file, np.zeros((2, 500))),
            "holds float64, but the kernel takes float32",
        ),
        (lambda file: np.save(file, np.zeros((500, 2), "f4")), r"\(500, 2\), but the config says"),
    ],
)
def test_a_bad_file_is_named(tmp_path, write, message):
    write(tmp_path / "a.npy")
    with pytest.raises(ConfigError, match=f"arrays.a.file: .*a.npy.*{message}"):
        reference(file=tmp_path / "a.npy").validate()
