import os
import time

from tilewright.workers.user_cache import KERNELS, trim


def test_the_oldest_go_first_but_nothing_in_use_and_nothing_of_others(tmp_path):
    def stored(name, hours):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(100_000))
        for each in (path, path.parent):
            os.utime(each, (time.time() - 3600 * hours,) * 2)
        return path

    old, newer = (stored(f"{KERNELS}/k-{digit * 24}/tuned.cpp", int(digit)) for digit in "92")
    library, in_use = stored(f"libraries/{'a' * 32}.so", 5), stored(f"{'b' * 32}.so", 0)
    foreign = stored("notes.txt", 100)
    trim(tmp_path, 250_000)
    assert [it.exists() for it in (old.parent, library, newer)] == [False, False, True]
    trim(tmp_path, 0)
    assert [it.exists() for it in (newer, in_use, foreign)] == [False, True, True]
