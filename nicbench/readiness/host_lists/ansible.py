"""Reading an Ansible inventory through `ansible-inventory`. Only the variables named here are taken."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hosts.config.fields import join_target, split_target
from hosts.config.inventory import HostEntry
from nicbench.readiness.host_lists.draft import InventoryDraft, ListedHost, draft_inventory
from store import yamlfile
from store.errors import UserError, printable

_TIMEOUT_S = 60
_SSH_CONNECTIONS = r"([\w.]+\.)?(ssh|smart|paramiko(_ssh)?)"
#: A variable with one of these in its name is never copied or shown.
_SECRET = "(?i:pass|secret|token|vault)"
_YAML_START = re.compile(r"(\s*#.*\n)*\s*(---|\{|[\w-]+:\s*(#.*)?$)", re.MULTILINE)
_JUMP_OPTION = re.compile(
    r"(?<!\S)(?:-o ?['\"]?(?i:ProxyJump)[= ]|-J ?)['\"]?([\w.@:,\[\]-]+)['\"]?"
)
_LOGIN = ("host", "user", "port", "private_key_file")
_SSH_OPTIONS = ("args", "common_args", "extra_args")
_PASSWORDS = ("password", "pass")
_MAX_REFERENCE_DEPTH = 5


def read(path: Path) -> InventoryDraft:
    """Return a draft inventory for the hosts of an Ansible inventory, a file or a folder."""
    listing = _run_ansible_inventory(path)
    host_variables = listing.pop("_meta", {}).get("hostvars", {})
    groups_of: dict[str, list[str]] = {}
    for name, groups in _members(listing, "all", ()):
        groups_of.setdefault(name, []).extend(groups)
    hosts = []
    left_out = []
    for name, all_groups in groups_of.items():
        variables = host_variables.get(name, {})
        connection = _setting(variables, "connection") or "ssh"
        if re.fullmatch(_SSH_CONNECTIONS, connection):
            hosts.append(_listed_host(name, variables, tuple(dict.fromkeys(all_groups)), path))
        else:
            left_out.append(f"{name} (its connection is {connection}, not SSH)")
    return draft_inventory(str(path), _name_jump_hosts(hosts), left_out)


def _run_ansible_inventory(path: Path) -> dict[str, Any]:
    if not shutil.which("ansible-inventory"):
        raise UserError("--ansible needs ansible-inventory. Install the package ansible-core.")
    with tempfile.TemporaryDirectory() as scratch:
        if path.is_dir():
            source, plugins = path, "yaml,ini"
        else:
            source, plugins = _copy_as_utf8(path, Path(scratch))
        settings = {
            # The other plugins run programs and ask clouds.
            "ANSIBLE_INVENTORY_ENABLED": plugins,
            "ANSIBLE_VARS_ENABLED": "host_group_vars",
            "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1",
            "ANSIBLE_INVENTORY_UNPARSED_FAILED": "1",
            "ANSIBLE_INVENTORY_EXPORT": "0",
            "ANSIBLE_LOCAL_TEMP": f"{scratch}/tmp",
            "ANSIBLE_NOCOLOR": "1",
            "LC_ALL": "C.UTF-8",
        }
        try:
            process = subprocess.run(
                ["ansible-inventory", "--list", "--inventory", source.absolute()],
                env=os.environ | settings,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_TIMEOUT_S,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise UserError(
                f"Ansible has not read {path} in {_TIMEOUT_S} s. Is a range too wide?"
            ) from None
    if process.returncode:
        message = process.stderr.partition("The offending line")[0]
        message = " ".join(message.replace(str(source.absolute()), str(path)).split())
        message = re.sub(rf"(\w*{_SECRET}\w*\s*[=:]).*", r"\1 ...", message)
        raise UserError(
            printable(f"Ansible cannot read {path} as an INI or YAML inventory: {message[:600]}")
        )
    return dict(json.loads(process.stdout))


def _copy_as_utf8(path: Path, scratch: Path) -> tuple[Path, str]:
    """Return a copy of the file in UTF-8, and the one plugin that is to read it.

    Given both, the plugin for INI would take a broken YAML file's keys for hosts.
    """
    text = yamlfile.read_text(path)
    is_yaml = path.suffix in (".yml", ".yaml", ".json") or _YAML_START.match(text)
    copy = scratch / ("hosts.yaml" if is_yaml else "hosts.ini")
    copy.write_text(text, encoding="utf-8")
    for name in ("group_vars", "host_vars"):
        (scratch / name).symlink_to(path.absolute().with_name(name))
    return copy, "yaml" if is_yaml else "ini"


def _members(
    listing: Mapping[str, Any], group: str, parents: tuple[str, ...]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each host in a group and its children, with the groups that lead to it."""
    groups = parents if group in ("all", "ungrouped") else (*parents, group)
    for host in listing.get(group, {}).get("hosts", ()):
        yield _as_text(host), groups
    for child in listing.get(group, {}).get("children", ()):
        yield from _members(listing, child, groups)


def _as_text(value: object) -> str:
    """Return a value of Ansible's JSON, where unsafe and encrypted strings are objects, as text."""
    if isinstance(value, dict):
        return str(value.get("__ansible_unsafe", "{{ encrypted }}"))
    return "" if value is None else str(value)


def _setting(variables: Mapping[str, Any], name: str) -> str:
    """Return the variable `ansible_<name>`, with plain references to other variables filled in.

    Any other template stays as it is, since a lookup could run a program.
    """

    def fill_in(reference: re.Match[str]) -> str:
        if reference[1] in variables and not re.search(_SECRET, reference[1]):
            return _as_text(variables[reference[1]])
        return reference[0]

    text = _as_text(variables.get(f"ansible_ssh_{name}", variables.get(f"ansible_{name}")))
    for _ in range(_MAX_REFERENCE_DEPTH):
        text = re.sub(r"\{\{\s*(\w+)\s*\}\}", fill_in, text)[:4096]
    return text.strip()


def _listed_host(
    name: str, variables: Mapping[str, Any], groups: tuple[str, ...], path: Path
) -> ListedHost:
    built_in = {"inventory_hostname": name, "inventory_hostname_short": name.split(".")[0]}
    variables = {**built_in, **variables}
    todo = []
    login = {}
    for setting in _LOGIN:
        login[setting] = _setting(variables, setting)
        if "{{" in login[setting]:
            todo.append(f"ansible_{setting} is encrypted or a template. Fill in its value.")
            login[setting] = ""
    key = None
    if key_file := login["private_key_file"]:
        key = _find_key(key_file, path.parent)
        if key is None:
            todo.append(f"its key {key_file} is not on this machine. Name yours with `key`.")
    ssh_options = " ".join(_setting(variables, setting) for setting in _SSH_OPTIONS)
    jump = _JUMP_OPTION.search(ssh_options)
    if _JUMP_OPTION.sub("", ssh_options, count=1).strip():
        todo.append("Ansible gives ssh more options. Put those that you need into ~/.ssh/config.")
    taken = {f"ansible_ssh_{setting}" for setting in (*_LOGIN, *_SSH_OPTIONS, *_PASSWORDS)}
    if others := [
        each for each in variables if each.startswith("ansible_ssh_") and each not in taken
    ]:
        todo.append(f"these were not taken: {', '.join(others)}.")
    becomes_root = _setting(variables, "become").lower() in ("true", "yes", "on", "1")
    uses_sudo = _setting(variables, "become_method").rpartition(".")[2] in ("", "sudo")
    if becomes_root and not uses_sudo:
        todo.append("Ansible becomes root there without sudo, which nicbench cannot.")
    if any(_setting(variables, setting) for setting in _PASSWORDS):
        todo.append("its password was not copied. Use a key, or type it when you are asked.")
    user, host, _ = split_target(login["host"] or name)
    entry = HostEntry.model_construct(
        ssh=join_target(login["user"] or user, host, login["port"]),
        via=jump[1] if jump else None,
        key=key,
        sudo=becomes_root and uses_sudo,
    )
    remark = f"in {', '.join(groups)}" if groups else ""
    return ListedHost(name, entry, groups, remark, tuple(todo))


def _find_key(key_file: str, folder: Path) -> str | None:
    """Return how an inventory names a key file that is here, in `folder` or in a home folder."""
    # Unlike pathlib's, these functions raise nothing for an unknown user or an unreadable folder.
    for path in (Path(key_file), folder / key_file, Path(os.path.expanduser(key_file))):  # noqa: PTH111
        if os.path.isfile(path):  # noqa: PTH113
            return key_file if key_file.startswith("~") else str(path.absolute())
    return None


def _name_jump_hosts(hosts: list[ListedHost]) -> list[ListedHost]:
    """Return the hosts with each `via` that leads to one of them replaced by that one's name."""
    names = {}
    for host in hosts:
        _, address, port = split_target(str(host.entry.ssh))
        names[host.name, port or "22"] = names[address, port or "22"] = host.name
    renamed = []
    for host in hosts:
        via = host.entry.via
        if via and "," not in via:
            _, address, port = split_target(via)
            via = names.get((address, port or "22"), via)
        entry = host.entry.model_copy(update={"via": None if via == host.name else via})
        renamed.append(replace(host, entry=entry))
    return renamed
