from pathlib import Path

import pytest
from tilewright.records.places import Places
from tilewright.records.results import SummaryRow

HOME = Path("/home/ada lovelace/work")
PLACES = Places(HOME / "results", HOME / "src", (HOME / "inc", Path("/opt/site [x]/inc")))


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        (f"{HOME}/src/k.cu:3:5: bad", "k.cu:3:5: bad"),
        (f"in '{HOME}/inc/a/b.h'", "in '../inc/a/b.h'"),
        (f"{HOME}/results/.work/parse.log", ".work/parse.log"),
        ("/opt/site [x]/inc/c.h:1", ".../c.h:1"),
        ("c++ -I/usr/include/x/y from /usr/lib/z.so", "c++ -I.../y from .../z.so"),
        *((same, same) for same in ("a /b/c", "x[i]/usr/2", "// /* m/s */", "k/cpu/best", "1 / 2")),
    ],
)
def test_a_message_loses_its_absolute_paths_and_nothing_else(text, scrubbed):
    assert PLACES.scrub(text) == scrubbed
    row = SummaryRow("k", "cpu", "d", "failed", message=text, obstacles=(text,))
    assert PLACES.scrub({text: [row]})[scrubbed][0].obstacles == (scrubbed,)


def test_only_the_private_folder_knows_a_distant_file(tmp_path):
    places, distant = Places(tmp_path, tmp_path), Path("/home/ada/secret/k.cu")
    name = places.remember(distant)
    assert "ada" not in name and "secret" not in name
    assert places.find(name) == distant
    assert Places(tmp_path / "copy", tmp_path / "copy").find(name) is None
    assert places.remember(tmp_path.parent / "src/k.cu") == "../src/k.cu"
