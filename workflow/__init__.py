"""The Snakemake workflow, and the little Python that wires it."""
