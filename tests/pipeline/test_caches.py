import os

from tilewright.pipeline import caches


def test_the_newest_binaries_stay_and_the_cases_go(tmp_path, monkeypatch):
    names = ["references/k/a.npy", f"cubins/{'1' * 32}.pickle", f"{'2' * 32}.so"]
    names += [f"libraries/{digit * 32}.so" for digit in "34"]
    own = {"notes.txt", "data/big.npy"}
    for age, name in enumerate([*names, *own]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (0, 100 - age))

    def kept():
        caches.trim(tmp_path)
        left = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()}
        assert own <= left
        return left - own

    assert kept() == set(names[1:])
    monkeypatch.setattr(caches, "MOST_FILES", 3)
    assert kept() == set(names[1:4])
    monkeypatch.setattr(caches, "MOST_BYTES", 19)
    assert kept() == {names[1]}
