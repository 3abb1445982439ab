# probe, parse -> reference, plan -> generate -> (propose -> benchmark) x rounds -> select -> report
#
#     snakemake --cores 2 [--configfile FILE] [--config results=DIR targets=cpu only=a,b budget=8]
#
# Every path in the rules is relative to the results folder. config/README.md explains the config.

from tilewright.pipeline.workflow.snakefile import (
    BEGUN,
    finish,
    is_module,
    mend_executor,
    start,
    stop_polling,
)

RUN, WORKSPACE, WORK = start(workflow, config)

if not is_module(workflow):

    workdir: WORKSPACE.writable


onstart:
    stop_polling(workflow)
    mend_executor(workflow)


onsuccess:
    if BEGUN not in config:  # Whoever began the run finishes it.
        finish(RUN, WORKSPACE)


include: "workflow/rules/common.smk"
include: "workflow/rules/kernel.smk"
include: "workflow/rules/plan.smk"
include: "workflow/rules/tune.smk"
include: "workflow/rules/sharing.smk"
include: "workflow/rules/report.smk"


# Every stage's receipt is named here, so that one which is missing is made again. Tables and winners
# are no declared outputs, as Snakemake would delete them before their successors exist.
rule all:
    default_target: True
    input:
        expand(rules.probe.output, target=RUN.targets),
        expand(rules.parse.output, kernel=RUN.kernels),
        [ir_receipt(stage, *pair) for stage in ("parse", "reference") for pair in RUN.pairs],
        for_each_pair(*rules.plan.output, *rules.generate.output, *rules.select.output),
        expand(rules.share.output, group=RUN.groups),
        rules.summarise.output,
        rules.report.output,
