# The controller. The lab's daemons come from the distribution: `nicbench provision lab`.
name: nicbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      # Snakemake is not on conda-forge. This takes it, and the rest, at the pinned versions.
      - --constraint requirements.lock
      - --editable .
