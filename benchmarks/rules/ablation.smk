rule ablation:
    """Compares the planners: measured on `cpu`, counted on `cuda`, and their own running time."""
    input:
        [SETTINGS.out / "ablation" / f"{part}.parquet" for part in ("cpu", "cuda", "planning")],


rule ablation_part:
    """It takes every core, so it runs alone."""
    output:
        SETTINGS.out / "ablation" / "{part,cpu|cuda|planning}.parquet",
    log:
        SETTINGS.out / "logs" / "ablation" / "{part}.log",
    threads: workflow.cores
    params:
        code=workflow.basedir,
        python=sys.executable,
    shell:
        "PYTHONPATH={params.code:q} {params.python:q} -P -m ablation {wildcards.part} {output:q}"
        f" {LOGGED}"
