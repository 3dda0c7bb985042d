"""perf, which samples the call stacks on a device during a load."""
