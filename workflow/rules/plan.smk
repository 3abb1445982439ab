rule probe:
    """Describes the device that will measure."""
    input:
        ".work/targets/{target}/machine.json",
        ".work/code.json",
    output:
        receipt=".work/targets/{target}/probe.done",
    log:
        ".work/targets/{target}/probe.log",
    priority: 2
    conda:
        "../envs/compiler.yaml"
    threads: timing_cores  # A cluster's job sees only the cores that it asked for.
    params:
        python=PYTHON,
    shell:
        f"{CALL} probe {TARGET}"


rule plan:
    """Picks tile shapes, and what lives in which memory."""
    input:
        rules.parse.output,
        rules.probe.output,
        ".work/kernels/{kernel}/spec.json",
    output:
        "{kernel}/{target}/plans.parquet",
        receipt=".work/kernels/{kernel}/{target}/plan.done",
    log:
        ".work/kernels/{kernel}/{target}/plan.log",
    priority: 1
    conda:
        "../envs/compiler.yaml"
    params:
        python=PYTHON,
    shell:
        f"{CALL} plan {KERNEL} {TARGET}"


rule generate:
    """Turns the plans into variants."""
    input:
        rules.plan.output,
    output:
        "{kernel}/{target}/variants.parquet",
        receipt=".work/kernels/{kernel}/{target}/generate.done",
    log:
        ".work/kernels/{kernel}/{target}/generate.log",
    priority: 1
    conda:
        "../envs/compiler.yaml"
    params:
        python=PYTHON,
    shell:
        f"{CALL} generate {KERNEL} {TARGET}"
