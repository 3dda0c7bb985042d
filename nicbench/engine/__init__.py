"""From a request to records: the study, its sweeps, the schedule and the one trial loop."""
