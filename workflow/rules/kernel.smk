rule parse:
    """Turns the user's text into the IR."""
    input:
        private("kernels/{kernel}/source.json"),
        private("code.json"),
    output:
        receipt=private("kernels/{kernel}/parse.done"),
    log:
        private("kernels/{kernel}/parse.log"),
    priority: 2
    localrule: True
    conda:
        "../envs/compiler.yaml"
    shell:
        f"{CALL} parse {KERNEL}"


rule reference:
    """Runs the original, so that its faults are told before any tuning."""
    input:
        rules.parse.output,
        private("kernels/{kernel}/spec.json"),
        private("kernels/{kernel}/inputs.json"),
    output:
        receipt=private("kernels/{kernel}/reference.done"),
    log:
        private("kernels/{kernel}/reference.log"),
    priority: 2
    conda:
        "../envs/compiler.yaml"
    shell:
        f"{CALL} reference {KERNEL}"


rule parse_for_target:
    """The same as `parse`, with the target's own `__CUDA_ARCH__`."""
    input:
        private("targets/{target}/probe.done"),
        private("kernels/{kernel}/source.json"),
    output:
        receipt=private("kernels/{kernel}/{target}/parse.done"),
    log:
        private("kernels/{kernel}/{target}/parse.log"),
    priority: 2
    localrule: True
    conda:
        "../envs/compiler.yaml"
    shell:
        f"{CALL} parse {KERNEL} {TARGET}"


rule reference_for_target:
    """The same as `reference`, with the target's own `__CUDA_ARCH__`."""
    input:
        rules.parse_for_target.output,
        private("kernels/{kernel}/spec.json"),
        private("kernels/{kernel}/inputs.json"),
    output:
        receipt=private("kernels/{kernel}/{target}/reference.done"),
    log:
        private("kernels/{kernel}/{target}/reference.log"),
    priority: 2
    conda:
        "../envs/compiler.yaml"
    shell:
        f"{CALL} reference {KERNEL} {TARGET}"
