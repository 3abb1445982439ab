rule propose:
    """Picks a round's variants from all results so far."""
    input:
        rules.reference.output,
        rules.generate.output,
        ".work/kernels/{kernel}/{target}/search.json",
        previous_round,
    output:
        receipt=".work/kernels/{kernel}/{target}/propose-{round}.done",
    log:
        ".work/kernels/{kernel}/{target}/propose-{round}.log",
    priority: 1
    localrule: True
    conda:
        "../envs/compiler.yaml"
    params:
        python=PYTHON,
    shell:
        f"{CALL} propose {KERNEL} {TARGET} {ROUND}"


rule benchmark:
    """Builds, checks and times one shard of a round, into the journal."""
    input:
        rules.propose.output,
    output:
        receipt=".work/kernels/{kernel}/{target}/benchmark-{round}-{shard}.done",
    log:
        ".work/kernels/{kernel}/{target}/benchmark-{round}-{shard}.log",
    conda:
        "../envs/compiler.yaml"
    threads: timing_cores
    params:
        python=PYTHON,
    shell:
        f"{CALL} benchmark {KERNEL} {TARGET} {ROUND} {SHARD}"


rule select:
    """Times the finalists again and exports the winner. best/ is no declared output, as
    Snakemake would delete it, with the winners of other devices."""
    input:
        last_round,
    output:
        "{kernel}/{target}/measurements.parquet",
        receipt=".work/kernels/{kernel}/{target}/select.done",
    log:
        ".work/kernels/{kernel}/{target}/select.log",
    conda:
        "../envs/compiler.yaml"
    threads: timing_cores
    params:
        python=PYTHON,
    shell:
        f"{CALL} select {KERNEL} {TARGET}"
