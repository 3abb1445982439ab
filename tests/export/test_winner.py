from dataclasses import replace
from pathlib import Path

import pytest
from exports import NO_GPU, SCALE, SCALE_SPEC, THIS_CPU, export, general_program, gpu_model, marked
from tilewright.diagnostics import ConfigError
from tilewright.export.manifest import read_manifest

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
    (best / "manifest.json").unlink()  # as Snakemake does before a rerun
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
def test_winners_of_another_problem_are_dropped(tmp_path, change):
    export(tmp_path, EPYC, marked(EPYC, 1))
    assert devices(export(tmp_path, **change)) == [THIS_CPU.device]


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
    with pytest.raises(ConfigError, match=r"format 99.*format 1"):
        export(tmp_path, other)
    assert files(best) == before
    record.write_text("{")
    assert devices(export(tmp_path, other)) == ["Another"]


def test_a_full_disk_leaves_the_last_winner_whole(tmp_path, monkeypatch):
    best = export(tmp_path, tuned=marked(THIS_CPU, 1))
    before, write = files(best), Path.write_bytes

    def fill_up(path, data):
        if path.name == "Makefile":
            raise OSError("No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space"):
        export(tmp_path, tuned=marked(THIS_CPU, 2))
    assert files(best) == before


@pytest.mark.parametrize("recreated", [False, True])
def test_a_kill_between_the_renames_loses_no_winner(tmp_path, recreated):
    best = export(tmp_path, EPYC)
    best.rename(best.with_name(".best.old"))
    (best.with_name(".best.new") / "half").mkdir(parents=True)
    if recreated:  # Snakemake makes the folder of a job's output.
        best.mkdir()
    export(tmp_path)
    assert set(devices(best)) == {EPYC.device, THIS_CPU.device}
    assert [path.name for path in best.parent.iterdir()] == ["best"]
    assert not (best / "half").exists()
