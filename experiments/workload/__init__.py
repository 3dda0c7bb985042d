"""An experiment without Python: `workloads/<name>.yaml` in a study folder."""
