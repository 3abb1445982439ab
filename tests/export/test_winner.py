from dataclasses import replace
from pathlib import Path

import pytest
from exports import NO_GPU, SCALE, SCALE_SPEC, THIS_CPU, export, general_program, gpu_model, marked
from tilewright.diagnostics import ConfigError
from tilewright.launcher.manifest import read_manifest
from tilewright.records.files import InTheWay
from tilewright.records.ledger import LEDGER, Ledger

EPYC = replace(THIS_CPU, device="AMD EPYC")


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def devices(best):
    return [winner.device for winner in read_manifest(best).winners]


def test_sources_are_exported_as_they_were_checked(tmp_path):
    tuned = marked(EPYC, 1)
    tuned = replace(tuned, source=f"// größe\r\n{tuned.source}")
    folder = export(tmp_path, EPYC, tuned) / "amd_epyc"
    assert (folder / "tuned.cpp").read_bytes() == tuned.source.encode()
    assert (folder / "general.cpp").read_bytes() == general_program(EPYC).source.encode()


def test_the_same_winner_gives_the_same_files_in_any_folder(tmp_path):
    moved = replace(SCALE_SPEC, source=Path("/elsewhere/scale.cu"))
    assert files(export(tmp_path / "a")) == files(export(tmp_path / "b", spec=moved))


def test_a_device_replaces_its_own_winner_and_keeps_the_others(tmp_path):
    export(tmp_path, gpu_model("NVIDIA A100", "sm_80"), marked(NO_GPU, 1))
    best = export(tmp_path, NO_GPU, marked(NO_GPU, 2))
    other = files(best / "nvidia_a100")
    (best / "manifest.json").unlink()
    export(tmp_path, NO_GPU)
    assert devices(best) == ["NVIDIA A100", "sm_90"]
    assert files(best / "nvidia_a100") == other
    assert not list(best.glob("sm_90*tuned.cu")) and not (best / "sm_90" / "tuned.cu").exists()


@pytest.mark.parametrize(
    "change",
    [
        {"kernel": replace(SCALE, body=SCALE.body * 2)},
        {"spec": replace(SCALE_SPEC, relaxed=False)},
        {"spec": replace(SCALE_SPEC, scalars={**SCALE_SPEC.scalars, "N": 7})},
    ],
)
def test_winners_of_another_problem_stay_outside_the_launcher(tmp_path, change):
    other = replace(THIS_CPU, device="Other")
    before = files(export(tmp_path, other, marked(other, 1)) / "other")
    best = export(tmp_path, **change)
    assert devices(best) == [THIS_CPU.device]
    assert files(best / "other") == before
    assert "other" not in (best / "Makefile").read_text().split("OBJECTS =")[1]
    assert set(devices(export(tmp_path))) == {"Other", THIS_CPU.device}


def test_models_with_alike_or_odd_names_get_folders_of_their_own(tmp_path):
    names = ["X 1", "x-1", "../..", "", "核"]
    for name in names:
        best = export(tmp_path, replace(THIS_CPU, device=name))
    assert sorted(devices(best)) == sorted(names)
    assert [path.name for path in best.parent.iterdir()] == ["best"]


def test_a_newer_releases_winner_is_not_dropped_but_a_damaged_one_is(tmp_path):
    best = export(tmp_path, EPYC)
    record = best / "amd_epyc" / "winner.json"
    record.write_text('{"format": 99}')
    before, other = files(best), replace(THIS_CPU, device="Another")
    with pytest.raises(ConfigError, match=r"format 99.*format 4"):
        export(tmp_path, other)
    assert files(best) == before
    record.write_text("{")
    assert devices(export(tmp_path, other)) == ["Another"]


def test_a_full_disk_leaves_the_last_winner_whole(tmp_path, monkeypatch):
    best = export(tmp_path, tuned=marked(THIS_CPU, 1))
    before, write = files(best), Path.write_bytes

    def fill_up(path, data):
        if "Makefile" in path.name:
            raise OSError("No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space"):
        export(tmp_path, tuned=marked(THIS_CPU, 2))
    assert files(best) == before


@pytest.mark.parametrize("has_ledger", [True, False])
def test_the_users_files_in_best_stay(tmp_path, has_ledger):
    best = export(tmp_path, EPYC, marked(EPYC, 1))
    if not has_ledger:  # as in format 1
        (best / LEDGER).unlink()
    own = [best / name for name in ("main.cpp", "my_cpu.h", "amd_epyc/notes.txt")]
    for path in own:
        path.write_text("mine")
    export(tmp_path, EPYC)
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert not list(best.rglob("*tuned.cpp"))


def test_an_edited_file_stops_the_export(tmp_path):
    best = export(tmp_path)
    with (best / "Makefile").open("a") as makefile:
        makefile.write("CXX = mine\n")
    before = files(best)
    with pytest.raises(InTheWay, match="Makefile"):
        export(tmp_path, tuned=marked(THIS_CPU, 1))
    assert files(best) == before


@pytest.mark.parametrize("target", [EPYC, NO_GPU])
def test_a_copy_without_its_ledger_is_still_known_file_by_file(tmp_path, target):
    best = export(tmp_path, target, marked(target, 1))
    written = Ledger(best).names
    (best / LEDGER).unlink()
    assert sorted(Ledger(best).names) == sorted(written)
