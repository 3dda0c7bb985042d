"""The names of the login that paramiko made, before OpenSSH took it over."""

MODULES = {f"hosts.{name}": f"_released.{name}" for name in ("shell", "sshconfig", "sshkeys")}
NAMES = {"hosts.ssh": dict.fromkeys(["CONNECT_TIMEOUT_S", "MAX_HOPS", "Link"], "_released.link")}
