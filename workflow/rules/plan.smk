rule probe:
    """Describes the device that will measure."""
    input:
        private("targets/{target}/machine.json"),
        private("code.json"),
    output:
        receipt=private("targets/{target}/probe.done"),
    log:
        private("targets/{target}/probe.log"),
    priority: 2
    conda:
        "../envs/compiler.yaml"
    threads: timing_cores  # A cluster's job sees only the cores that it asked for.
    shell:
        f"{CALL} probe {TARGET}"


rule plan:
    """Picks tile shapes, and what lives in which memory."""
    input:
        parse_of,
        rules.probe.output,
        private("kernels/{kernel}/spec.json"),
    output:
        receipt=private("kernels/{kernel}/{target}/plan.done"),
    log:
        private("kernels/{kernel}/{target}/plan.log"),
    priority: 1
    conda:
        "../envs/compiler.yaml"
    shell:
        f"{CALL} plan {KERNEL} {TARGET}"


rule generate:
    """Turns the plans into variants. If the original fails, the last run's variants stay."""
    input:
        rules.plan.output,
        ancient(reference_of),
    output:
        receipt=private("kernels/{kernel}/{target}/generate.done"),
    log:
        private("kernels/{kernel}/{target}/generate.log"),
    priority: 1
    conda:
        "../envs/compiler.yaml"
    shell:
        f"{CALL} generate {KERNEL} {TARGET}"
