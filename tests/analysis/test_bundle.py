import io
import re
import shutil
import tarfile
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from analysis import bundle, verdict_tables
from analysis.bundle import archive
from analysis.bundle.anonymizer import DOMAIN_NAME, Addresses
from analysis.run import Run
from analysis.tables import redaction
from experiments.reading import Judged
from nicbench.commands import main
from parsers import ParseError, iperf3, ping
from store.errors import UserError
from store.records import Finish, Launch, Row, Step
from store.scrubber import SecretScrubber
from tests.support import authors_tree
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow
CARD = "wren-bf2"
GCM = {"cipher": "aes-256-gcm"}
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaA\n-----END OPENSSH PRIVATE KEY-----"
INVENTORY = {
    "client": {"ssh": "quill@heron.cs.moorland.example:2222", "address": "192.0.2.2"},
    "server": {"ssh": "osprey", "key": "~/.ssh/id_thesis", "workdir": "/scratch/grant77"},
    "nics": {
        CARD: {
            "ssh": "ubuntu@[2001:db8::15]:22",
            "via": "server",
            "programs": {"openssl": "/home/fenwick/bin/openssl"},
            "environment": {"LICENCE_KEY": "opensesame", "OPENSSL_armcap": "0x1"},
        }
    },
    "notify": "post hook/T0K3N",
}
OUTPUT = (
    "Welcome to KESTREL, quill! Mail postmistress@elsewhere.example\n"
    "from gw.moorland.example (192.0.2.5): link/ether 0c:42:a1:9b:10:fe inet6 2001:DB8:0::15/64\n"
    f"/scratch/grant77/nicbench.x: osprey and {CARD}, for Bracken Institute\n{KEY}\n"
    "+F:25:sha256:16:64:256:1024:8192:16384 1194.7 12:30:45 on 127.0.0.1 data0@if5\n"
)
SECRET = ["b3BlbnNzaA", "opensesame", "T0K3N"]
PRIVATE = [
    *("quill", "heron", "moorland", "osprey", "thesis", "grant77", "fenwick", "wren", "kestrel"),
    *("postmistress", "elsewhere", "192.0.2.", "2001:db8", "0c:42", "0c42a1", "MT2044X01234"),
    *("bracken", "fernlab"),
]
#: They cover the secrets, and would confirm a guess at one.
DIGESTS = ["f00dfacade00", "c0ffeec0ffee"]


def measured(path, inventory=INVENTORY, output=OUTPUT):
    facts = {
        "hostname": "kestrel",
        "interface": "enx0c42a19b10fe",
        "route": "192.0.2.2 dev p0 src 192.0.2.15",
        "kernel": "5.10.102.1-arm",
        "extra": {"board": "Serial number: MT2044X01234"},
    }
    made = MadeUp(path, [CARD], facts={CARD: facts, "client": {}}, testbed="fernlab")
    steps = {"ping": Step(CARD, "ping 192.0.2.5", output)}
    evidence = {"background_load": {CARD: 0.1}, "peers": {"192.0.2.2": 1}}
    record = {"steps": steps, "evidence": evidence, "conditions": "f00dfacade00"}
    made.add("vpn", "server", GCM, rtt=around(8e-4))
    point = made.add("vpn", CARD, GCM, record, rtt=around(4e-4))[0].point
    made.add(
        "vpn", CARD, {"cipher": "plaintext"}, {"outcome": "failed", "reason": "osprey is down"}
    )
    config = {"effort": "quick", "seed": 7, "inventory": inventory, "sweep": []}
    made.folder.add_launch(Launch("vpn", 1, 1, False, "c0ffeec0ffee", config, {}, 1e9))
    made.folder.add_finish(Finish("vpn", 1, 1e9 + 99, 1, records=11, capped={point: "budget"}))
    return made


def unpacked(path, folder):
    with archive.opened(path) as root:
        return shutil.copytree(root, folder)


def contents(folder, pattern="**/*"):
    paths = (path for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def found_in(folder, words):
    return [word for word in words if word.lower() in str(contents(folder)).lower()]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return measured(tmp_path_factory.mktemp("run")).path


@pytest.fixture(scope="module")
def packed(source, tmp_path_factory):
    return bundle.make(source, tmp_path_factory.mktemp("plain") / "run.tar.gz").path


@pytest.fixture(scope="module")
def blind(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("blind")
    made = bundle.make(source, folder / "run.tar.gz", anonymize=True, hide=("Bracken",))
    return unpacked(made.path, folder / "run")


def test_the_same_run_gives_the_same_archive_wherever_it_lies(source, packed, tmp_path):
    moved = shutil.copytree(source, tmp_path / "moved", copy_function=shutil.copy)
    assert bundle.make(moved, moved / "b.tgz").path.read_bytes() == packed.read_bytes()
    with tarfile.open(packed) as tar:
        assert {(member.uname, member.uid) for member in tar} == {("", 0)}
        names = {name.split("/")[1] for name in tar.getnames()}
    assert names == {"raw", "tables", "config", "versions.yaml", "README.md", "SHA256SUMS"}


@pytest.mark.parametrize("anonymized", [False, True])
def test_unpacked_elsewhere_it_gives_its_tables_again(packed, blind, tmp_path, anonymized):
    root = unpacked(blind if anonymized else packed, tmp_path / "elsewhere")
    shipped = contents(root, "tables/*")
    shutil.rmtree(root / "tables")
    Run(root).write_tables("vpn")
    verdict_tables.write(Run(root, stored=True))
    assert contents(root, "tables/*") == shipped
    assert {"tables/vpn.csv", "tables/advice.csv"} < set(shipped)


def test_no_bundle_holds_a_secret_and_a_blind_one_holds_no_name(source, packed, blind, tmp_path):
    plain = unpacked(packed, tmp_path / "plain")
    marked = SECRET + DIGESTS + PRIVATE
    assert found_in(source, marked) == marked
    assert found_in(plain, marked) == PRIVATE
    assert found_in(blind, marked) == []


def test_a_blind_run_keeps_its_results_and_its_links(source, blind):
    before, after = Run(source), Run(blind)
    named = ["testbed", "device"]
    assert (
        after.summary("vpn").drop(columns=named).equals(before.summary("vpn").drop(columns=named))
    )
    assert after.summary("vpn").query("capped")["device"].tolist() == ["nic1"]
    assert after.facts("vpn")["nic1"]["kernel"] == "5.10.102.1-arm"
    card = after.launch("vpn").config["inventory"]["nics"]["nic1"]
    assert card["environment"]["OPENSSL_armcap"] == "0x1"
    step = next(each.steps["ping"] for each in after.folder.records("vpn") if each.steps)
    assert step.stdout.splitlines()[-1] == OUTPUT.splitlines()[-1]
    assert f"({step.command.split()[1]})" in step.stdout
    assert re.search(r"\[(.*)\]", card["ssh"])[1] + "/64" in step.stdout


def read_by(parser):
    def evaluate(record):
        try:
            values = parser.parse(record.steps["ping"].stdout)
        except (KeyError, ParseError):
            return Judged("invalid", "unreadable")
        return Judged("ok", "", tuple(Row(each.metric, each.value, each.unit) for each in values))

    return evaluate


def test_a_user_whose_name_a_tool_prints_does_not_spoil_the_output(tmp_path, monkeypatch):
    monkeypatch.setattr(redaction, "evaluate", read_by(iperf3))
    output = "receiver@osprey:/home/receiver$ iperf3\n" + authors_tree.iperf3(400)
    run = measured(tmp_path / "run", {"server": {"ssh": "receiver@osprey"}}, output)
    made = bundle.make(run.path, tmp_path / "b.tar.gz", anonymize=True)
    assert made.spared == ("receiver",)
    text = str(contents(unpacked(made.path, tmp_path / "b"), "raw/**/*"))
    assert set(re.findall(r"\S+ *\breceiver\b", text)) == {f"Mbits/sec{' ' * 18}receiver"}


def test_a_bundle_is_refused_rather_than_change_a_result(tmp_path, monkeypatch):
    monkeypatch.setattr(redaction, "evaluate", read_by(ping))
    cut_key = KEY.partition("\n")[0] + "\n"
    run = measured(tmp_path / "run", output=cut_key + authors_tree.ping("0.400"))
    with pytest.raises(UserError, match=r"raw/vpn/.*json holds something private"):
        bundle.make(run.path, tmp_path / "b.tar.gz")
    assert list(tmp_path.iterdir()) == [run.path]


@pytest.mark.parametrize(
    "text",
    [
        "secret = hunter2",
        'Cleartext-Password := "a hunter2"',
        '{"api_key": "hunter2"}',
        "tool --password hunter2 -v",
        "PrivateKey = hunter2+/=",
        "http_proxy=http://me:hunter2@proxy",
        "Authorization: Bearer hunter2",
        "aead rfc4106(gcm(aes)) 0x0123456789abcdef0123 128",
        "ghp_hunter2hunter2hunter2",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter2",
    ],
)
def test_what_counts_as_a_secret(text):
    assert not re.search("hunter2|abcdef", SecretScrubber().scrub_text(text))


@pytest.mark.parametrize(
    "text",
    [
        "+H:16:64:32:48:80:96:10:12:14",
        "+F2:0:2048:1194.7:39822.7",
        "+R:1000:2000:3000:4000:5000:6000:7000:8000",
        "OpenSSL 3.0.20, firmware 24.35.10.12.1, 1.1.1f",
        "0.00-10.00 sec 12:30:45 0.627/0.781/0.875",
        "error:0A000126:SSL routines::unexpected eof",
        'secret = "<psk>"',
        "+F:22:1234.5678.9012:100200300400 2026-12-26 09:30:00 elapsed 10 20 30 40 50 60 bytes",
        "::1 0.0.0.0 255.255.255.0 ff:ff:ff:ff:ff:ff",
        "Doing 2048 bits private rsa's for 10s; sudo: a password is required",
    ],
)
def test_what_only_looks_like_an_address_or_a_secret(text):
    assert SecretScrubber().scrub_text(Addresses().replace(text)) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from 2001:db8::5: icmp_seq=1", "from 100::1: icmp_seq=1"),
        ("2001:db8:1:2:3:4:5:6: seq", "100::1: seq"),
        ("addr:fe80::1%p0 ::ffff:192.0.2.1", "addr:100::1%p0 ::ffff:240.0.0.2"),
        ("192.0.2.1[500]...192.0.2.15[500]", "240.0.0.1[500]...240.0.0.2[500]"),
        ("https://192.0.2.1:443/ to 192.0.2.1.", "https://240.0.0.1:443/ to 240.0.0.1."),
        ("192.0.2.1.5201 > x", "240.0.0.1.5201 > x"),
    ],
)
def test_addresses_as_tools_print_them(text, expected):
    assert Addresses().replace(text) == expected


@pytest.mark.parametrize(
    "mac",
    [
        *("0C-42-A1-5E-77-01", "0c:42:a1:5e:77:01", "c:42:a1:5e:77:1", "0c42.a15e.7701"),
        *("0c42-a15e-7701", "0c42a1-5e7701", "0C42A15E7701", "0c 42 a1 5e 77 01"),
        *("0c.42.a1.5e.77.01", "0c42:a15e:7701"),
    ],
)
@pytest.mark.parametrize("around", ["{}", "link {}.", "eth0:{}, up", "MAC={}\n"])
def test_one_mac_address_gets_one_replacement_in_every_form(mac, around):
    addresses = Addresses()
    first = addresses.replace("0c:42:a1:5e:77:01")
    assert addresses.replace(around.format(mac)) == around.format(first)


@pytest.mark.parametrize(
    "name", ["uni-wren.de", "wren.ac.uk", "WREN.CLOUD", "gw.wren.dev", "wren.edu.py", "3wren.info"]
)
def test_domain_names_with_any_usual_ending(name):
    assert DOMAIN_NAME.findall(f"see https://{name}/x, or {name}.") == [name, name]


def test_files_are_no_domain_names():
    text = (
        "generator.py libssl.so libssl.so.3 remote.sh net.ipv4.ip_forward nginx.conf 0.5 ms x.is()"
    )
    assert DOMAIN_NAME.findall(text) == []


def test_the_files_that_macos_leaves_are_passed_over(source, blind, tmp_path):
    littered = shutil.copytree(source, tmp_path / "littered")
    for path in list(littered.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7Mac OS X")
    made = bundle.make(littered, tmp_path / "b.tar.gz", anonymize=True, hide=("Bracken",))
    assert contents(unpacked(made.path, tmp_path / "b")) == contents(blind)


def test_only_a_bundle_is_replaced_by_one(source, tmp_path):
    out = tmp_path / "thesis.tar.gz"
    shutil.make_archive(str(tmp_path / "thesis"), "gztar", source)
    before = out.read_bytes()
    with pytest.raises(UserError, match="is no bundle"):
        bundle.make(source, out)
    assert out.read_bytes() == before
    out.unlink()
    assert bundle.make(source, out) == bundle.make(source, out)


def test_each_damaged_missing_or_added_record_is_named(packed, tmp_path):
    assert bundle.verify(packed) == []
    root = unpacked(packed, tmp_path / "run")
    damaged, missing = sorted(root.glob("raw/vpn/*"))[:2]
    run = Run(root)
    added = replace(run.folder.record(f"vpn/{damaged.stem}"), repetition=99)
    run.folder.add(added)
    damaged.write_text(damaged.read_text().replace('"vpn"', '"vpm"'))
    missing.unlink()
    assert bundle.verify(root) == [
        f"raw/vpn/{damaged.name} is damaged",
        f"raw/vpn/{missing.name} is missing",
        f"raw/{added.trial}.json is not part of the bundle",
    ]
    with pytest.raises(UserError, match=f"{damaged.name} is damaged"):
        bundle.make(root, tmp_path / "again.tar.gz")


def test_a_run_that_has_lost_a_record_is_not_bundled(source, tmp_path):
    run = shutil.copytree(source, tmp_path / "run")
    next(run.glob("raw/vpn/*")).unlink()
    with pytest.raises(UserError, match="held 11 records, and now holds 10"):
        bundle.make(run, tmp_path / "b.tar.gz")


def test_a_table_that_was_edited_along_with_its_checksum_is_named(packed, tmp_path):
    root = unpacked(packed, tmp_path / "run")
    table = root / "tables/vpn-summary.csv"
    table.write_text(table.read_text().replace("0.0004", "0.0003"))
    (root / archive.SUMS).unlink()
    archive.write_checksums(root)
    (problem,) = bundle.verify(root)
    assert problem.startswith("tables/vpn-summary.csv does not follow from the records")


def test_archives_that_are_refused(source, packed, tmp_path):
    (tmp_path / "cut.tar.gz").write_bytes(packed.read_bytes()[:2000])
    with tarfile.open(tmp_path / "outside.tar.gz", "w:gz") as tar:
        tar.addfile(tarfile.TarInfo("../escaped"), io.BytesIO())
    for path, cause in (
        (tmp_path / "cut.tar.gz", "not a whole .tar.gz"),
        (tmp_path / "outside.tar.gz", "which no bundle would"),
        (source, "not a bundle"),
    ):
        with pytest.raises(UserError, match=cause):
            bundle.verify(path)
    with pytest.raises(UserError, match=r"ends in \.tar\.gz"):
        bundle.make(source, source / "raw/manifest.json")


@pytest.mark.parametrize("flag", ["--anonymize", "--anonymise", "--blind"])
def test_the_command(source, tmp_path, flag):
    out = str(tmp_path / "b.tar.gz")
    made = CliRunner().invoke(main.build(), ["bundle", str(source), flag, "--out", out])
    assert "11 records" in made.output
    assert "Removed 3 values" in made.output
    assert found_in(unpacked(tmp_path / "b.tar.gz", tmp_path / "b"), ["quill"]) == []
    assert "is intact" in CliRunner().invoke(main.build(), ["bundle", "--verify", out]).output
