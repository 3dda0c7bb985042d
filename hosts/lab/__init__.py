"""The built-in testbed: hosts in namespaces of this machine, each with a real sshd."""
