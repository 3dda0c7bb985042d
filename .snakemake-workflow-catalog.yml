usage:
  mandatory-flags:
    desc: >-
      Run it from a clone, in the environment of environment.yml. The default testbed also needs
      the programs that `nicbench provision lab` installs.
    flags: all
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
