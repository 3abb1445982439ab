rule parse:
    """Turns the user's text into the IR."""
    input:
        ".work/kernels/{kernel}/source.json",
        ".work/code.json",
    output:
        "{kernel}/ir.parquet",
        receipt=".work/kernels/{kernel}/parse.done",
    log:
        ".work/kernels/{kernel}/parse.log",
    priority: 2
    localrule: True
    conda:
        "../envs/compiler.yaml"
    params:
        python=PYTHON,
    shell:
        f"{CALL} parse {KERNEL}"


rule reference:
    """Runs the original, so that its faults are told before any tuning."""
    input:
        rules.parse.output,
        ".work/kernels/{kernel}/spec.json",
        ".work/kernels/{kernel}/inputs.json",
    output:
        receipt=".work/kernels/{kernel}/reference.done",
    log:
        ".work/kernels/{kernel}/reference.log",
    priority: 2
    conda:
        "../envs/compiler.yaml"
    params:
        python=PYTHON,
    shell:
        f"{CALL} reference {KERNEL}"
