rule specialising:
    """Generates GRI-Mech's warp-specialised kernels, and lists what they need on sm_90."""
    output:
        SETTINGS.out / "specialising" / "needs.parquet",
    log:
        SETTINGS.out / "logs" / "specialising.log",
    threads: workflow.cores
    params:
        code=workflow.basedir,
        python=sys.executable,
        out=SETTINGS.out / "specialising",
    shell:
        "PYTHONPATH={params.code:q} {params.python:q} -P -m specialising {params.out:q}"
        f" {LOGGED}"
