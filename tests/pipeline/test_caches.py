import os

from tilewright.pipeline import caches


def test_the_newest_binaries_stay_and_the_cases_go(tmp_path, monkeypatch):
    names = ["references/k/a.npy", "cubins/new", "top.so", "libraries/recent", "libraries/old"]
    for age, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (0, 100 - age))

    def kept():
        caches.trim(tmp_path)
        return {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()}

    assert kept() == set(names[1:])
    monkeypatch.setattr(caches, "MOST_FILES", 3)
    assert kept() == set(names[1:4])
    monkeypatch.setattr(caches, "MOST_BYTES", 19)
    assert kept() == {"cubins/new"}
