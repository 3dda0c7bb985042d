"""Logging in, and the remote shell."""
