"""A CloudLab experiment's manifest: a GENI RSpec with each node's logins and interfaces."""

import getpass
import ipaddress
from collections import Counter
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from nicbench.readiness.sites.draft import Draft, Machine, draft
from store import yamlfile
from store.errors import UserError

MAX_BYTES = 8 * 1024 * 1024
_WHERE = "Save the text of the tab Manifest on the experiment's page, once it is ready."

Addresses = dict[str, str]


def read(path: Path) -> Draft:
    nodes = _root(path).findall("{*}node")
    left_out = [f"{_name(node)} (it has no login)" for node in nodes if not _logins(node)]
    nodes = [node for node in nodes if _logins(node)]
    if not nodes:
        raise UserError(f"{path} has no node with a login. {_WHERE}")
    networks = Counter(network for node in nodes for network in _addresses(node))
    return draft(str(path), [_machine(node, networks) for node in nodes], left_out)


def _root(path: Path) -> Element:
    text = yamlfile.read_text(path, MAX_BYTES).strip()
    if "<!ENTITY" in text:
        raise UserError(f"{path} defines XML entities, which no manifest does. {_WHERE}")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is not valid XML ({error}). {_WHERE}") from None
    if root.tag.rpartition("}")[2] != "rspec":
        raise UserError(f"{path} is no manifest: it does not start with <rspec>. {_WHERE}")
    if root.get("type") in ("request", "advertisement") and root.find(".//{*}login") is None:
        raise UserError(f"{path} is of the type {root.get('type')}, not a manifest. {_WHERE}")
    return root


def _name(node: Element) -> str:
    return node.get("client_id", "node")


def _logins(node: Element) -> list[Element]:
    return [each for each in node.findall("{*}services/{*}login") if each.get("hostname")]


def _addresses(node: Element) -> Addresses:
    """By network. The control network is not among a node's interfaces."""
    found: Addresses = {}
    for ip in node.findall("{*}interface/{*}ip"):
        with suppress(ValueError):
            mask = ip.get("netmask") or ip.get("mask") or "24"
            interface = ipaddress.ip_interface(f"{ip.get('address')}/{mask}")
            found.setdefault(str(interface.network), str(interface.ip))
    return found


def _machine(node: Element, networks: Counter[str]) -> Machine:
    todo = []
    logins = _logins(node)
    users = list(dict.fromkeys(each.get("username", "") for each in logins))
    own = []
    with suppress(KeyError, OSError):
        own = [each for each in logins if each.get("username") == getpass.getuser()]
    login = (own or logins)[0]
    if len(users) > 1 and not own:
        todo.append(f"it has logins for {', '.join(users)}. Check that {users[0]} is yours.")
    entry: dict[str, object] = {}
    if addresses := _addresses(node):
        entry["address"] = next(addresses[n] for n, _ in networks.most_common() if n in addresses)
        if len(addresses) > 1:
            todo.append(f"check `address`, since it has {', '.join(addresses.values())}.")
    kinds = [each.get("name") for each in node.findall("{*}hardware_type")]
    kinds += [each.get("hardware_type") for each in node.findall("{*}vnode")]
    return Machine(
        _name(node),
        login.get("hostname", ""),
        login.get("username", ""),
        login.get("port", ""),
        entry=entry | {"sudo": True},
        about=next(filter(None, kinds), ""),
        todo=tuple(todo),
    )
