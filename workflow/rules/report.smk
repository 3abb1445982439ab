rule summarise:
    """Gathers a row for each kernel, target and device model."""
    input:
        for_each_pair(rules.select.output.receipt),
        expand(rules.share.output, group=RUN.groups),  # They need the cache that this clears.
        private("summary.json"),
    output:
        report(update("summary.parquet"), category="Results"),
        receipt=private("summarise.done"),
    log:
        private("summarise.log"),
    localrule: True
    conda:
        "../envs/compiler.yaml"
    shell:
        f"{CALL} summarise"


rule report:
    """Draws the page and its figures from Parquet alone."""
    input:
        rules.summarise.output,
        private("report.json"),
    output:
        report(update("report.html"), category="Results"),
        receipt=private("report.done"),
    log:
        private("report.log"),
    localrule: True
    conda:
        "../envs/compiler.yaml"
    shell:
        f"{CALL} report"
