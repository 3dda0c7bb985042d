"""A folder for each measured program, and the few modules that all of them share.

Every folder has the same two modules:

- `run.py` reaches hosts. `serve` keeps a daemon up for the length of a block, and `measure` runs
  the timed command. Both leave steps and evidence in the trial.
- `read.py` is pure. `read` turns a record into results, and each function whose name ends in
  `problems` returns the reasons for which the trial is invalid.

`inspection.py`, where there is one, finds out what a host offers, and changes nothing.
"""
