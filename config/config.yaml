# The defaults. To use a changed copy: snakemake all --configfile config/config.yaml
testbed: lab
effort: quick
precision: 2%
figure_width: 3.4in
font_size: 8
