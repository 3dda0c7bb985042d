rule companions:
    """The companion studies: measure what is missing, then build everything."""
    input:
        STUDY.target("companions"),


rule tables:
    """From the records at hand; contacts no host."""
    input:
        STUDY.target("tables"),


rule figures:
    """From the records at hand; contacts no host."""
    input:
        STUDY.target("figures"),


rule paper:
    """From the records at hand; contacts no host."""
    input:
        STUDY.target("paper"),


rule:
    # `report` is a keyword of Snakemake's, so this rule is named from within.
    name:
        "report"
    input:
        STUDY.target("report"),


for experiment in STUDY.known_experiments:

    rule:
        name:
            experiment
        input:
            STUDY.target(experiment),


if STUDY.is_main:

    rule misspelt_target:
        """Answers a word that is no target with the nearest one."""
        input:
            STUDY.refuse_misspelt_target,
        output:
            r"{word,[\w-]+}",
