"""A module or folder per measured program: how to start it, and how to prove what it did.

In a folder, the modules that judge a record import nothing that reaches a host.
"""
