"""A script that logs in with the released Link and Shell still reaches its hosts."""

import pytest

from tests.support import lab


@pytest.mark.lab
def test_a_host_and_a_shell_on_the_released_link(tmp_path):
    from hosts.claim import Holder
    from hosts.shell import Shell

    from hosts.host import Host
    from hosts.ssh import Link

    with lab.machines(tmp_path, nics=()) as (made, _):
        link = Link(made.inventory, "server")
        host = Host(made.inventory.hosts["server"], link, Holder.for_run(tmp_path), lambda _: "")
        try:
            assert Shell("server", link.transport).run("hostname", 60).stdout == "server\n"
            assert host.run("hostname").stdout == "server\n"
        finally:
            host.close()
        assert not host.connected
