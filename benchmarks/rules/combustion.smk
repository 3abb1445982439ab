rule combustion:
    """Times GRI-Mech's four kernels against Cantera. It takes every core, so it runs alone."""
    output:
        SETTINGS.out / "combustion" / "cantera.parquet",
    log:
        SETTINGS.out / "logs" / "combustion.log",
    threads: workflow.cores
    params:
        code=workflow.basedir,
        python=sys.executable,
        out=SETTINGS.out / "combustion",
    shell:
        "PYTHONPATH={params.code:q} {params.python:q} -P -m combustion cpu {params.out:q}"
        f" {LOGGED}"
