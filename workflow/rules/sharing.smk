rule ladder:
    """Tunes a kernel for each share of its device, starting from its solo winner."""
    input:
        rules.select.output.receipt,
    output:
        receipt=private("kernels/{kernel}/{target}/ladder.done"),
    log:
        private("kernels/{kernel}/{target}/ladder.log"),
    conda:
        "../envs/compiler.yaml"
    threads: timing_cores
    shell:
        f"{CALL} ladder {KERNEL} {TARGET}"


rule corun:
    """Picks variants and shares for a group, and runs the best plans beside both baselines."""
    input:
        ladders_of,
        private("sharing/{group}/group.json"),
    output:
        receipt=private("sharing/{group}/{target}/corun.done"),
    log:
        private("sharing/{group}/{target}/corun.log"),
    conda:
        "../envs/compiler.yaml"
    threads: timing_cores
    shell:
        f"{CALL} corun {GROUP} {TARGET}"


rule share:
    """Gathers a group's plan for each target."""
    input:
        coruns_of,
        private("sharing/{group}/group.json"),
    output:
        receipt=private("sharing/{group}/share.done"),
    log:
        private("sharing/{group}/share.log"),
    localrule: True
    conda:
        "../envs/compiler.yaml"
    shell:
        f"{CALL} share {GROUP}"
