"""Getting a testbed ready: init, doctor, provision, clean, and the checks of hosts and paths."""
