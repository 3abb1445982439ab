rule summarise:
    """Gathers a row for each kernel, target and device model."""
    input:
        for_each_pair(rules.select.output.receipt),
        expand(rules.share.output, group=RUN.groups),  # They need the cache that this clears.
        ".work/summary.json",
    output:
        report("summary.parquet", category="Results"),
        receipt=".work/summarise.done",
    log:
        ".work/summarise.log",
    localrule: True
    conda:
        "../envs/compiler.yaml"
    params:
        python=PYTHON,
    shell:
        f"{CALL} summarise"


rule report:
    """Draws the page and its figures from Parquet alone."""
    input:
        rules.summarise.output,
        ".work/report.json",
    output:
        report("report.html", category="Results"),
        receipt=".work/report.done",
    log:
        ".work/report.log",
    localrule: True
    conda:
        "../envs/compiler.yaml"
    params:
        python=PYTHON,
    shell:
        f"{CALL} report"
