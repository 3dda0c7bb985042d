"""Reading a CloudLab experiment's manifest: a GENI RSpec with each node's logins and interfaces."""

import getpass
import ipaddress
from collections import Counter
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from hosts.config.fields import join_target
from hosts.config.inventory import HostEntry
from nicbench.readiness.host_lists.draft import InventoryDraft, ListedHost, draft_inventory
from store import yamlfile
from store.errors import UserError

MAX_BYTES = 8 * 1024 * 1024
_HOW_TO_SAVE = "Save the text of the tab Manifest on the experiment's page, once it is ready."


def read(path: Path) -> InventoryDraft:
    """Return a draft inventory for the nodes of a manifest."""
    nodes = _parse_manifest(path).findall("{*}node")
    left_out = [f"{_name(node)} (it has no login)" for node in nodes if not _logins(node)]
    nodes = [node for node in nodes if _logins(node)]
    if not nodes:
        raise UserError(f"{path} has no node with a login. {_HOW_TO_SAVE}")
    networks = Counter(network for node in nodes for network in _addresses(node))
    return draft_inventory(str(path), [_listed_host(node, networks) for node in nodes], left_out)


def _parse_manifest(path: Path) -> Element:
    text = yamlfile.read_text(path, MAX_BYTES).strip()
    if "<!ENTITY" in text:
        raise UserError(f"{path} defines XML entities, which no manifest does. {_HOW_TO_SAVE}")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is not valid XML ({error}). {_HOW_TO_SAVE}") from None
    if root.tag.rpartition("}")[2] != "rspec":
        raise UserError(f"{path} is no manifest: it does not start with <rspec>. {_HOW_TO_SAVE}")
    if root.get("type") in ("request", "advertisement") and root.find(".//{*}login") is None:
        kind = root.get("type")
        raise UserError(f"{path} is of the type {kind}, not a manifest. {_HOW_TO_SAVE}")
    return root


def _name(node: Element) -> str:
    return node.get("client_id", "node")


def _logins(node: Element) -> list[Element]:
    return [each for each in node.findall("{*}services/{*}login") if each.get("hostname")]


def _addresses(node: Element) -> dict[str, str]:
    """Return a node's address in each of its networks. The control network is not among them."""
    addresses: dict[str, str] = {}
    for ip in node.findall("{*}interface/{*}ip"):
        with suppress(ValueError):
            mask = ip.get("netmask") or ip.get("mask") or "24"
            interface = ipaddress.ip_interface(f"{ip.get('address')}/{mask}")
            addresses.setdefault(str(interface.network), str(interface.ip))
    return addresses


def _listed_host(node: Element, networks: Counter[str]) -> ListedHost:
    """Return a node as a host, with its address in the network that the most nodes share."""
    todo = []
    logins = _logins(node)
    users = list(dict.fromkeys(login.get("username", "") for login in logins))
    own_logins = []
    with suppress(KeyError, OSError):  # This account may have no name.
        own_logins = [login for login in logins if login.get("username") == getpass.getuser()]
    if len(users) > 1 and not own_logins:
        todo.append(f"it has logins for {', '.join(users)}. Check that {users[0]} is yours.")
    login = (own_logins or logins)[0]
    ssh = join_target(login.get("username", ""), login.get("hostname", ""), login.get("port", ""))

    addresses = _addresses(node)
    by_use = (addresses[network] for network, _ in networks.most_common() if network in addresses)
    if len(addresses) > 1:
        todo.append(f"check `address`, since it has {', '.join(addresses.values())}.")
    hardware = [element.get("name") for element in node.findall("{*}hardware_type")]
    hardware += [element.get("hardware_type") for element in node.findall("{*}vnode")]
    return ListedHost(
        _name(node),
        HostEntry.model_construct(ssh=ssh, address=next(by_use, None), sudo=True),
        remark=next(filter(None, hardware), ""),
        todo=tuple(todo),
    )
