# For `--software-deployment-method conda`. Without it, the jobs run in Snakemake's own environment.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - charset-normalizer>=3.3
  - humanfriendly>=10
  - jinja2>=3.1
  - matplotlib-base>=3.9
  - pandas>=2.2
  - pydantic>=2.7,<3
  - pyyaml>=6
  - rich>=13
  - scipy>=1.13
  - seaborn-base>=0.13.2
  - pip
  - pip:
      - typst>=0.14
