"""A module per subcommand, each with a function `command`.

Every module here is loaded for `nicbench --help`, so each imports what is slow inside `command`.
"""
