"""An Ansible inventory, as `ansible-inventory` reads it. Only the variables named here are taken."""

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

from hosts.config.fields import split_target
from hosts.terminal import printable
from nicbench.readiness.sites.draft import Draft, Machine, draft
from store import yamlfile
from store.errors import UserError

_TIMEOUT_S = 60
_BY_SSH = r"([\w.]+\.)?(ssh|smart|paramiko(_ssh)?)"
_SECRET = "(?i:pass|secret|token|vault)"


def read(path: Path) -> Draft:
    listed = _listed(path)
    variables = listed.pop("_meta", {}).get("hostvars", {})
    groups: dict[str, list[str]] = {}
    for host, names in _members(listed, "all", ()):
        groups.setdefault(host, []).extend(names)
    machines, left_out = [], []
    for name in groups:
        given = variables.get(name, {})
        if re.fullmatch(_BY_SSH, how := _value(given, "connection") or "ssh"):
            machines.append(_machine(name, given, tuple(dict.fromkeys(groups[name])), path))
        else:
            left_out.append(f"{name} (its connection is {how}, not SSH)")
    return draft(str(path), _with_gateways(machines), left_out)


def _listed(path: Path) -> dict[str, Any]:
    if not shutil.which("ansible-inventory"):
        raise UserError("--ansible needs ansible-inventory. Install the package ansible-core.")
    with tempfile.TemporaryDirectory() as scratch:
        source, plugins = (path, "yaml,ini") if path.is_dir() else _copy(path, Path(scratch))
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
            done = subprocess.run(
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
    if done.returncode:
        said = done.stderr.partition("The offending line")[0]
        said = " ".join(said.replace(str(source.absolute()), str(path)).split())
        said = re.sub(rf"(\w*{_SECRET}\w*\s*[=:]).*", r"\1 ...", said)
        raise UserError(
            printable(f"Ansible cannot read {path} as an INI or YAML inventory: {said[:600]}")
        )
    return dict(json.loads(done.stdout))


def _copy(path: Path, scratch: Path) -> tuple[Path, str]:
    """In UTF-8, and for one plugin: that for INI would take a broken YAML file's keys for hosts."""
    text = yamlfile.read_text(path)
    start = r"(\s*#.*\n)*\s*(---|\{|[\w-]+:\s*(#.*)?$)"
    is_yaml = path.suffix in (".yml", ".yaml", ".json") or re.match(start, text, re.M)
    copy = scratch / ("hosts.yaml" if is_yaml else "hosts.ini")
    copy.write_text(text, encoding="utf-8")
    for name in ("group_vars", "host_vars"):
        (scratch / name).symlink_to(path.absolute().with_name(name))
    return copy, "yaml" if is_yaml else "ini"


def _members(
    listed: Mapping[str, Any], group: str, above: tuple[str, ...]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    names = above if group in ("all", "ungrouped") else (*above, group)
    for host in listed.get(group, {}).get("hosts", ()):
        yield _text(host), names
    for child in listed.get(group, {}).get("children", ()):
        yield from _members(listed, child, names)


def _text(value: object) -> str:
    if isinstance(value, dict):
        return str(value.get("__ansible_unsafe", "{{ encrypted }}"))
    return "" if value is None else str(value)


def _value(given: Mapping[str, Any], name: str) -> str:
    """Plain references to other variables are followed. A lookup could run a program, and is not."""

    def followed(found: re.Match[str]) -> str:
        known = found[1] in given and not re.search(_SECRET, found[1])
        return _text(given[found[1]]) if known else found[0]

    text = _text(given.get(f"ansible_ssh_{name}", given.get(f"ansible_{name}")))
    for _ in range(5):
        text = re.sub(r"\{\{\s*(\w+)\s*\}\}", followed, text)[:4096]
    return text.strip()


def _machine(name: str, given: Mapping[str, Any], groups: tuple[str, ...], path: Path) -> Machine:
    given = {"inventory_hostname": name, "inventory_hostname_short": name.split(".")[0], **given}
    todo, found = [], {}
    for key in ("host", "user", "port", "private_key_file"):
        found[key] = _value(given, key)
        if "{{" in found[key]:
            todo.append(f"ansible_{key} is encrypted or a template. Fill in its value.")
            found[key] = ""
    entry: dict[str, Any] = {}
    if key := found["private_key_file"]:
        places = (Path(key), path.parent / key, Path(os.path.expanduser(key)))  # noqa: PTH111
        if there := [each for each in places if os.path.isfile(each)]:  # noqa: PTH113
            entry["key"] = key if key.startswith("~") else str(there[0].absolute())
        else:
            todo.append(f"its key {key} is not on this machine. Name yours with `key`.")
    if _value(given, "become").lower() in ("true", "yes", "on", "1"):
        entry["sudo"] = True
    options = f"{_value(given, 'common_args')} {_value(given, 'extra_args')}".strip()
    if jump := re.search(r"(?i:ProxyJump[= ]|(?<!\S)-J ?)['\"]?([\w.@:,\[\]-]+)", options):
        entry["via"] = jump[1]
    if len(re.findall(r"(?<!\S)-\w", options)) > bool(jump):
        todo.append("Ansible gives ssh more options. Put those that you need into ~/.ssh/config.")
    if _value(given, "password") or _value(given, "pass"):
        todo.append("its password was not copied. Use a key, or type it when you are asked.")
    user, host, _ = split_target(found["host"] or name)
    about = f"in {', '.join(groups)}" if groups else ""
    return Machine(
        name, host, found["user"] or user, found["port"], groups, entry, about, tuple(todo)
    )


def _with_gateways(machines: list[Machine]) -> list[Machine]:
    """A jump host that is one of the machines goes by its name."""
    known = {
        (key, each.port or "22"): each.name for each in machines for key in (each.name, each.host)
    }
    named = []
    for machine in machines:
        entry = dict(machine.entry)
        if jump := entry.pop("via", ""):
            _, host, port = split_target(jump)
            via = jump if "," in jump else known.get((host, port or "22"), jump)
            entry |= {} if via == machine.name else {"via": via}
        named.append(replace(machine, entry=entry))
    return named
