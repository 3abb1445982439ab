import json
import shutil

from project import NO_REPORT, SCALE, Project, entry


def test_a_gpu_adds_its_row_and_winner_to_those_predicted_without_one(tmp_path, request):
    project = Project(tmp_path)
    project.write("scale.cu", SCALE)
    project.configure({"scale": entry("scale.cu", define={"FACTOR": 2})}, targets=["cuda"])
    run = project.run(*NO_REPORT, CUDA_VISIBLE_DEVICES="")
    assert run.status == 0, run.output
    (predicted,) = project.table("summary.parquet")
    assert predicted["status"] == "predicted"
    assert predicted["baseline_ms"] is predicted["best_ms"] is predicted["speedup"] is None

    gpu = request.getfixturevalue("gpu_double")
    shutil.rmtree(tmp_path / "results/.work/cache")  # The double runs only its own cubins.
    run = project.run(*NO_REPORT)
    assert run.status == 0, run.output
    assert "cuda/plan" in run.jobs_of("scale")
    assert "parse" not in run.jobs_of("scale")
    kept, measured = project.table("summary.parquet")
    assert kept == predicted
    assert (measured["device"], measured["status"]) == (gpu.device, "measured")
    rows = project.table("scale/cuda/measurements.parquet")
    timed = {(row["device"], row["median_ms"] is not None) for row in rows}
    assert timed == {("sm_90", False), (gpu.device, True)}
    manifest = json.loads((project.results / "scale/cuda/best/manifest.json").read_text())
    assert len(manifest["winners"]) == 2
