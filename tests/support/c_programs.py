"""Builds our C programs on this machine, with every warning an error."""

import subprocess

from experiments.tools import compiler

SANITIZED = ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def build(program, folder, *flags):
    built = folder / program.name
    command = ["cc", *compiler.FLAGS, "-Werror", *flags, "-o", built, *program.sources]
    subprocess.run([*command, *program.libraries], cwd=program.folder, check=True)
    return built
