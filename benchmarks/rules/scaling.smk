rule scaling_sweep:
    """Where the time of a sweep of 2,000 variants goes. It takes every core, so it runs alone."""
    output:
        SETTINGS.out / "scaling" / "sweep.parquet",
    log:
        SETTINGS.out / "logs" / "scaling-sweep.log",
    threads: workflow.cores
    params:
        code=workflow.basedir,
        python=sys.executable,
        out=subpath(output[0], parent=True),
    shell:
        "PYTHONPATH={params.code:q} {params.python:q} -P -m scaling sweep {params.out:q}"
        " 2>&1 | tee {log:q}"


rule scaling_dry_run:
    """How long a dry run for 100,000 variants takes."""
    output:
        SETTINGS.out / "scaling" / "dry-run.parquet",
    log:
        SETTINGS.out / "logs" / "scaling-dry-run.log",
    threads: workflow.cores
    params:
        code=workflow.basedir,
        python=sys.executable,
        out=subpath(output[0], parent=True),
    shell:
        "PYTHONPATH={params.code:q} {params.python:q} -P -m scaling dry-run {params.out:q}"
        " 2>&1 | tee {log:q}"
