cores: all
scheduler: greedy
quiet: [host]
# Measuring happens in Snakemake's own process, so that the connections, the hold on the hosts and
# a sudo password last from one experiment to the next.
force-use-threads: true
# The run folder has a lock of its own that dies with its holder, so no crash needs --unlock.
nolock: true
rerun-incomplete: true
# Stamps in the run folder stand for code and settings; see workflow/stamps.py.
rerun-triggers: [mtime]
keep-going: true
show-failed-logs: true
