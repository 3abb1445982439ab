rule ladder:
    """Tunes a kernel for each share of its device, starting from its solo winner."""
    input:
        rules.select.output.receipt,
    output:
        receipt=".work/kernels/{kernel}/{target}/ladder.done",
    log:
        ".work/kernels/{kernel}/{target}/ladder.log",
    conda:
        "../envs/compiler.yaml"
    threads: timing_cores
    params:
        python=PYTHON,
    shell:
        f"{CALL} ladder {KERNEL} {TARGET}"


rule corun:
    """Picks variants and shares for a group, and runs the best plans beside both baselines."""
    input:
        ladders_of,
        ".work/sharing/{group}/group.json",
    output:
        receipt=".work/sharing/{group}/{target}/corun.done",
    log:
        ".work/sharing/{group}/{target}/corun.log",
    conda:
        "../envs/compiler.yaml"
    threads: timing_cores
    params:
        python=PYTHON,
    shell:
        f"{CALL} corun {GROUP} {TARGET}"


rule share:
    """Gathers a group's plan for each target."""
    input:
        coruns_of,
        ".work/sharing/{group}/group.json",
    output:
        "sharing/{group}/plan.parquet",
        receipt=".work/sharing/{group}/share.done",
    log:
        ".work/sharing/{group}/share.log",
    localrule: True
    conda:
        "../envs/compiler.yaml"
    params:
        python=PYTHON,
    shell:
        f"{CALL} share {GROUP}"
