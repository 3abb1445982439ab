import tempfile
import threading

import pytest
from tilewright.measure.locks import using


@pytest.mark.parametrize(
    ("first_alone", "second_device", "second_alone", "waits"),
    [
        (True, "a", True, True),
        (True, "a", False, True),
        (False, "a", True, True),
        (False, "a", False, False),
        (True, "b", True, False),
    ],
)
def test_only_timing_makes_others_wait(
    monkeypatch, tmp_path, first_alone, second_device, second_alone, waits
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    entered = threading.Event()

    def second():
        with using(second_device, alone=second_alone):
            entered.set()

    with using("a", alone=first_alone):
        threading.Thread(target=second).start()
        assert entered.wait(0.1 if waits else 60) != waits
    assert entered.wait(60)
