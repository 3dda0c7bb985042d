"""From a request to records: the plan, its sweeps, the schedule and the one trial loop."""
