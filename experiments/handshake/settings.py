"""One point of the sweep."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from experiments.tools.openssl.tls import Cipher, Curve, Tls
from experiments.tools.openssl.tls import Key as Key
from experiments.tools.openssl.tls import Version as Version
from hosts.config.fields import Name, Size, WholeSeconds
from hosts.config.yamlfile import Model

POST_QUANTUM = "X25519MLKEM768"
#: What a short connection downloads, in bytes.
SHORT_SIZE = 1

Exchange = Literal[Curve, "X25519MLKEM768", "rsa"]
Count = Annotated[int, Field(ge=1, le=256)]


class Settings(Model):
    workload: Literal["rate", "latency", "mixed"]
    """`rate` keeps every worker busy, `latency` times `connections`, `mixed` adds bulk downloads."""
    tls: Version = "1.3"
    """The TLS version."""
    key: Key = "rsa2048"
    """The certificate's key."""
    exchange: Exchange = "X25519"
    """A curve, the post-quantum group (TLS 1.3), or `rsa` for key transport (TLS 1.2)."""
    workers: Count = 1
    """The server's workers. More than the device has cores is `unsupported`."""
    connections: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """Short connections held at once, for `latency` and `mixed`."""
    accelerator: Name = "all"
    """`none`, one that the profile names, or `all` of those."""
    connections_per_worker: Count = 32
    """Short connections for `rate`, which needs enough to keep every worker busy."""
    bulk_connections: Count = 16
    """The lasting connections of `mixed`."""
    bulk_size: Annotated[Size, Field(ge=1024)] = 100 * 1024**2
    """The bytes of the page that they download. It is written under `workdir`."""
    timeout_s: Annotated[WholeSeconds, Field(le=120)] = 30
    """How long a request may take."""
    duration_s: Annotated[WholeSeconds, Field(le=600)]
    """The length of the load. A device that is too slow for it gets longer, up to a minute."""
    cipher: Cipher = "aes-256-gcm"
    """With the version, the key and the exchange, it gives the cipher suite."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.workload == "rate" and self.connections is not None:
            raise ValueError("the workload rate takes connections_per_worker, not connections")
        if self.workload != "rate" and self.connections is None:
            raise ValueError(f"the workload {self.workload} needs connections")
        if self.workload == "latency" and not self.connections:
            raise ValueError("the workload latency needs at least 1 connection")
        if self.exchange == "rsa" and (self.tls != "1.2" or not self.key.startswith("rsa")):
            raise ValueError('the exchange rsa needs tls: "1.2" and an RSA key')
        if self.exchange == "rsa" and not self.cipher.startswith("aes"):
            raise ValueError(f"the exchange rsa has no suite with {self.cipher}")
        if self.exchange == POST_QUANTUM and self.tls != "1.3":
            raise ValueError(f'the exchange {POST_QUANTUM} needs tls: "1.3"')
        return self

    @property
    def connection(self) -> Tls:
        return Tls(
            self.tls, self.key, self.exchange, accelerator=self.accelerator, cipher=self.cipher
        )

    @property
    def short_connections(self) -> int:
        if self.connections is None:
            return self.connections_per_worker * self.workers
        return self.connections

    @property
    def sizes(self) -> list[int]:
        return [SHORT_SIZE, self.bulk_size] if self.workload == "mixed" else [SHORT_SIZE]
