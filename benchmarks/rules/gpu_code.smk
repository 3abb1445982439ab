rule gpu_code:
    """Counts what each workload's first sm_90 variant would do on a GPU. It needs none."""
    output:
        directory(SETTINGS.out / "gpu_code"),
    log:
        SETTINGS.out / "logs" / "gpu_code.log",
    params:
        code=workflow.basedir,
        python=sys.executable,
    shell:
        f"PYTHONPATH={{params.code:q}} {{params.python:q}} -P -m gpu_code counts {{output:q}} {LOGGED}"
