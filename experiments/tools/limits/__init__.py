"""Names what limited a trial's rate. docs/why-is-it-slow.md gives the rules."""
