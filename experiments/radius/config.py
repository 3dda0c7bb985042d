"""A private FreeRADIUS configuration, and the one user whom it knows."""

import hashlib
import secrets
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

READY = "Ready to process requests"


def _token() -> str:
    # 16 characters: one block of RADIUS's password hiding.
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Login:
    """New for each trial, so that no other server can give a reply that verifies."""

    secret: str = field(default_factory=lambda: _token() + _token(), repr=False)
    user: str = "nicbench"
    password: str = field(default_factory=_token, repr=False)


def files(address: str, port: int, login: Login) -> dict[str, str]:
    """The configuration folder, by file name. It holds the password only as its SHA-256 hash."""
    source = Path(__file__).with_name("radiusd.conf.j2").read_text()
    template = jinja2.Template(source, undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    hashed = hashlib.sha256(login.password.encode()).hexdigest()
    return {
        "radiusd.conf": template.render(address=address, port=port, secret=login.secret),
        "users": f"{login.user} SHA2-Password := 0x{hashed}\n",
    }
