"""The registry's names for a run's stored rules."""

from experiments.workload.rules import store_rules, stored_rules

latest, add = stored_rules, store_rules
