cores: all
scheduler: greedy
quiet: [host]
# Measuring happens in Snakemake's own process, so that the connections, the hold on the hosts and
# a sudo password last from one experiment to the next.
force-use-threads: true
# The run folder has a lock of its own that dies with its holder, so no crash needs --unlock.
nolock: true
rerun-incomplete: true
# Snakemake's notes on code and settings lie in the working directory, and may be of an earlier
# build. The stamps in the run folder stand for them.
rerun-triggers: [mtime]
keep-going: true
show-failed-logs: true
