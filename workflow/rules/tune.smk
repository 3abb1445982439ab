rule propose:
    """Picks a round's variants from all results so far."""
    input:
        reference_of,
        rules.generate.output,
        private("kernels/{kernel}/{target}/search.json"),
        previous_round,
    output:
        receipt=private("kernels/{kernel}/{target}/propose-{round}.done"),
    log:
        private("kernels/{kernel}/{target}/propose-{round}.log"),
    priority: 1
    localrule: True
    conda:
        "../envs/compiler.yaml"
    shell:
        f"{CALL} propose {KERNEL} {TARGET} {ROUND}"


rule benchmark:
    """Builds, checks and times one shard of a round, into the journal."""
    input:
        rules.propose.output,
    output:
        receipt=private("kernels/{kernel}/{target}/benchmark-{round}-{shard}.done"),
    log:
        private("kernels/{kernel}/{target}/benchmark-{round}-{shard}.log"),
    conda:
        "../envs/compiler.yaml"
    threads: timing_cores
    shell:
        f"{CALL} benchmark {KERNEL} {TARGET} {ROUND} {SHARD}"


rule select:
    """Times the finalists again and exports the winner."""
    input:
        last_round,
        other_sizes,
    output:
        receipt=private("kernels/{kernel}/{target}/select.done"),
    log:
        private("kernels/{kernel}/{target}/select.log"),
    conda:
        "../envs/compiler.yaml"
    threads: timing_cores
    shell:
        f"{CALL} select {KERNEL} {TARGET}"
