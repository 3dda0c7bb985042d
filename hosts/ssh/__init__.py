"""Logging in through OpenSSH, the remote shell, and a run's lease on a host."""
