"""If `ssh HOST true` works, nicbench logs in; if ssh refuses, so does nicbench, in ssh's words."""

import getpass
import os
import select
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import fabric
import pytest

from hosts.errors import HostError, Refused
from hosts.lab import files
from hosts.ssh.connection import Connection
from tests.support import hosts, lab
from tests.support.faults import left_on, wait_for

pytestmark = pytest.mark.lab
PASSWORD = " it's \\ $(a) pa55"


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    prepare = {} if os.getuid() else {"server": hosts.account("alice", 2001, password=PASSWORD)}
    with lab.machines(tmp_path_factory.mktemp("lab"), (), prepare) as (made, _):
        yield made


@pytest.fixture
def site(machines, tmp_path_factory, monkeypatch):
    for name in ("SSH_ASKPASS", "SSH_ASKPASS_REQUIRE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("hosts.ssh.prompts.has_terminal", lambda: False)
    made = hosts.Site(machines, tmp_path_factory.mktemp("s"))
    with ExitStack() as made.stack:
        yield made


def agent(site, *keys):
    path = site.folder / "agent"
    process = subprocess.Popen(["ssh-agent", "-Da", path], stdout=subprocess.PIPE)
    site.stack.enter_context(process)
    site.stack.callback(process.kill)
    process.stdout.readline()
    subprocess.run(["ssh-add", "-q", *keys], env={"SSH_AUTH_SOCK": path}, check=True)
    return f"IdentityAgent {path}\n"


def revoked_host_key(site):
    site.rules(f"RevokedHostKeys {site.host_key}.pub")


def host_key_marked_revoked(site):
    site.known(f"@revoked target {site.public(site.host_key)}target {site.public(site.host_key)}")


def host_key_too_short(site):
    site.host_key = site.new_key("rsa", "-t", "rsa", "-b", "2048")
    site.known(f"target {site.public(site.host_key)}")
    site.rules("RequiredRSASize 3072")


def no_cipher_in_common(site):
    site.rules("Ciphers aes256-ctr", "Ciphers aes128-ctr")


def keys_forbidden(site):
    site.rules("PubkeyAuthentication no")


def unknown_host_key(site):
    site.known("")


def changed_host_key_and_a_quiet_ssh(site):
    site.known(f"target {site.public(site.key)}")
    site.rules("LogLevel QUIET")


def key_that_others_can_read(site):
    site.key.chmod(0o644)


REFUSED = {
    revoked_host_key: "revoked by file",
    host_key_marked_revoked: "REVOKED HOST KEY",
    host_key_too_short: "Invalid key length",
    no_cipher_in_common: "no matching cipher",
    keys_forbidden: r"Permission denied \(publickey,password",
    unknown_host_key: r"Host key verification failed. The host key is unknown \(SHA256:",
    changed_host_key_and_a_quiet_ssh: "IDENTIFICATION HAS CHANGED",
    key_that_others_can_read: "UNPROTECTED PRIVATE KEY FILE",
}


@pytest.mark.parametrize("set_up", REFUSED)
def test_what_ssh_refuses_is_refused(site, set_up):
    set_up(site)
    known = (site.folder / "known_hosts").read_text()
    assert site.ssh("target", "true").returncode == 255
    with site.testbed() as testbed, pytest.raises(Refused, match=REFUSED[set_up]):
        testbed.host("server")
    assert (site.folder / "known_hosts").read_text() == known
    # An empty password would count towards locking the account.
    assert "Failed" not in (site.folder / "sshd.log").read_text()


def user_certificate(site):
    authority = site.new_key("authority")
    site.keygen("-s", authority, "-I", "me", "-n", files.user(), f"{site.key}.pub")
    certificate = Path(f"{site.key}-cert.pub").rename(site.folder / "certificate")
    site.accept()
    site.rules(f"CertificateFile {certificate}", f"TrustedUserCAKeys {authority}.pub")


def host_certificate(site):
    authority = site.new_key("authority")
    site.keygen("-s", authority, "-h", "-I", "it", "-n", "target", f"{site.host_key}.pub")
    site.known(f"@cert-authority * {site.public(authority)}")
    site.rules(sshd=f"HostCertificate {site.host_key}-cert.pub")


def tokens_in_ssh_config(site):
    site.key.rename(site.folder / f"{getpass.getuser()}_key")
    site.rules(f"IdentityFile {site.folder}/%u_key")


def key_in_pkcs8(site):
    site.key = site.new_key("id_rsa", "-t", "rsa", "-b", "2048", "-m", "PKCS8")
    site.accept(site.key)
    site.rules()


def two_keys_in_turn(site):
    second = site.new_key("second")
    site.accept(site.key, second)
    both = f"IdentityFile {site.key}\nIdentityFile {second}"
    site.rules(both, "AuthenticationMethods publickey,publickey")


def agent_before_wrong_files(site):
    wrong = "".join(f"IdentityFile {site.new_key(name)}\n" for name in "ab")
    site.rules(agent(site, site.key) + wrong, "MaxAuthTries 2")


def post_quantum_key_exchange(site):
    site.rules(sshd="KexAlgorithms sntrup761x25519-sha512@openssh.com")


def known_hosts_command(site):
    (site.folder / "known_hosts").rename(site.folder / "target")
    site.rules(f"KnownHostsCommand /bin/cat {site.folder}/%H")


def shared_connection(site):
    site.rules(f"ControlMaster auto\nControlPath {site.folder}/m-%r@%h:%p")
    site.master = subprocess.Popen(["ssh", "-F", site.config, "-N", "target"])
    site.stack.enter_context(site.master)
    site.stack.callback(site.master.terminate)
    wait_for(lambda: site.ssh("-O", "check", "target").returncode == 0)
    site.accept()


def new_host_keys_accepted(site):
    site.known("")
    site.rules("StrictHostKeyChecking accept-new")


def one_session_for_each_login(site):
    site.rules(sshd="MaxSessions 1")


def locked_key_before_the_right_one(site):
    locked = site.new_key("locked", "-a", "1", "-N", "secret")
    site.accept(locked, site.key)
    site.rules(f"IdentityFile {locked}\nIdentityFile {site.key}")


@pytest.mark.parametrize(
    "set_up",
    [
        *(user_certificate, host_certificate, tokens_in_ssh_config, key_in_pkcs8),
        *(two_keys_in_turn, agent_before_wrong_files, post_quantum_key_exchange),
        *(known_hosts_command, shared_connection, new_host_keys_accepted),
        *(one_session_for_each_login, locked_key_before_the_right_one),
    ],
)
def test_where_ssh_logs_in_commands_run(site, set_up):
    set_up(site)
    with site.testbed() as testbed:
        assert testbed.host("server").run("hostname").stdout == "server\n"
    assert (done := site.ssh("target", "true")).returncode == 0, done.stderr


def test_settings_for_a_persons_own_sessions_are_passed_over(site):
    site.rules(f"""
RemoteCommand tmux attach
RequestTTY force
StdinNull yes
ForkAfterAuthentication yes
LocalForward {site.folder}/no/such/folder /run/none
ExitOnForwardFailure yes
ControlMaster auto
ControlPath {site.folder}/master
ControlPersist yes""")
    with site.testbed() as testbed:
        assert testbed.host("server").run("echo a; echo b >&2").stdout == "a\n"
    assert not (site.folder / "master").exists()


def test_the_users_master_carries_via_and_outlives_us_and_its_end_is_seen(site):
    shared_connection(site)
    client = site.lab.nodes["client"].management
    site.known((site.lab.folder / "known_hosts").read_text())
    nics = {"card": {"ssh": client, "via": "server", "key": str(site.lab.folder / "key")}}
    with site.testbed(nics=nics) as testbed:
        assert testbed.host("card").ask("hostname") == "client\n"
    with site.testbed() as testbed:
        host = testbed.host("server")
        assert host.connected
        site.master.terminate()
        site.master.wait()
        assert not host.connected


def test_each_hop_is_under_its_own_policy_and_known_hosts_only_adds(site):
    client = site.lab.nodes["client"].management
    more = {
        "nics": {"card": {"ssh": client, "via": "server", "key": str(site.lab.folder / "key")}},
        "known_hosts": str(site.lab.folder / "known_hosts"),
    }
    site.rules(f"Host {client}\nRevokedHostKeys {site.host_key}.pub")
    with site.testbed(**more) as testbed:
        assert testbed.host("card").ask("hostname") == "client\n"
    site.rules(f"Host target\nRevokedHostKeys {site.host_key}.pub")
    with site.testbed(**more) as testbed, pytest.raises(Refused, match=r"via server.*revoked"):
        testbed.host("card")


@pytest.mark.parametrize("named_is_right", [True, False])
def test_a_named_key_goes_first_and_shuts_out_no_other(site, named_is_right):
    named = site.new_key('100% "mine"')
    site.accept(named if named_is_right else site.key)
    held = [site.new_key(name) for name in "abc"] if named_is_right else [site.key]
    site.rules(f"{agent(site, *held)}IdentityFile none", "MaxAuthTries 3")
    with site.testbed(server={"ssh": "target", "key": named.name}) as testbed:
        assert testbed.host("server").connected


def test_it_is_a_fabric_connection_that_does_not_log_in_behind_our_back(site):
    with Connection(site.inventory(), "server") as connection:
        assert isinstance(connection, fabric.Connection)
        done = connection.run("echo a; echo b >&2; exit 3", hide=True, warn=True, in_stream=False)
    assert (done.stdout, done.stderr, done.exited) == ("a\n", "b\n", 3)
    with pytest.raises(ConnectionError):
        connection.run("true")


def test_an_account_that_runs_no_commands_is_explained(site):
    site.rules(sshd="ForceCommand echo ask the admin >&2")
    with site.testbed() as testbed, pytest.raises(HostError, match="ask the admin"):
        testbed.host("server")


CONTROLLER = """
import sys, time
from pathlib import Path
from hosts.config import inventory
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed

with Testbed(inventory.load("."), Holder.for_run(Path())) as testbed:
    host = testbed.host("server")
    if "again" in sys.argv:
        host.close()
        host = testbed.host("server")
    host.start("sleep 100", host.path("log"))
    try:
        print("ready", flush=True)
        time.sleep(0 if "again" in sys.argv else 100)
    finally:
        print(host.ask("echo still there"), flush=True)
"""


def processes_of(site):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [path] * (os.fsencode(f"{site.folder}/") in path.read_bytes())
    return found


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_ssh_lasts_through_the_clean_up_and_no_longer(site, how, tmp_path_factory):
    site.inventory()
    temporary = tmp_path_factory.mktemp("t")
    with subprocess.Popen(
        [sys.executable, "-c", CONTROLLER],
        cwd=site.folder,
        env=os.environ | {"TMPDIR": str(temporary)},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        assert processes_of(site)
        os.killpg(process.pid, how)
        assert ("still there" in process.stdout.read()) == (how == signal.SIGINT)
    wait_for(lambda: not (processes_of(site) or list(temporary.iterdir())))
    wait_for(lambda: not left_on(site.lab, "server"))


@hosts.needs_root
def test_at_a_terminal_ssh_may_ask_and_the_password_serves_a_new_login(site):
    site.known("")
    site.rules("User alice\nPubkeyAuthentication no")
    site.inventory()
    answers = {"[fingerprint])? ": "yes", "password: ": PASSWORD}
    ours, theirs = os.openpty()
    command = ["setsid", "--ctty", sys.executable, "-c", CONTROLLER, "again"]
    shown = ""
    with subprocess.Popen(command, cwd=site.folder, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with os.fdopen(ours, "r+b", buffering=0) as terminal, suppress(OSError):
            while select.select([terminal], [], [], 120)[0]:
                shown += terminal.read(4096).decode()
                for question in filter(shown.endswith, answers):
                    terminal.write(f"{answers[question]}\n".encode())
    assert "still there" in shown, shown
    assert shown.count("server: alice@target's password:") == 1
    assert "pa55" not in shown
