"""One point of the sweep."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from experiments.tools.openssl.tls import Tls
from hosts.config.fields import Name, Size, WholeSeconds
from hosts.config.yamlfile import Model

POST_QUANTUM = "X25519MLKEM768"
#: What a short connection downloads, in bytes.
SHORT_SIZE = 1

Version = Literal["1.2", "1.3"]
Key = Literal["rsa2048", "rsa4096", "ecdsap256"]
Exchange = Literal["X25519", "prime256v1", "secp384r1", "X25519MLKEM768", "rsa"]
Count = Annotated[int, Field(ge=1, le=256)]


class Settings(Model):
    workload: Literal["rate", "latency", "mixed"]
    tls: Version = "1.3"
    key: Key = "rsa2048"
    exchange: Exchange = "X25519"
    workers: Count = 1
    #: Short connections held at once, for `latency` and `mixed`.
    connections: Annotated[int, Field(ge=0, le=10_000)] | None = None
    accelerator: Name = "all"
    #: The same for `rate`, which needs enough to keep every worker busy.
    connections_per_worker: Count = 32
    bulk_connections: Count = 16
    bulk_size: Annotated[Size, Field(ge=1024)] = 100 * 1024**2
    timeout_s: Annotated[WholeSeconds, Field(le=120)] = 30
    duration_s: Annotated[WholeSeconds, Field(le=600)]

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
        if self.exchange == POST_QUANTUM and self.tls != "1.3":
            raise ValueError(f'the exchange {POST_QUANTUM} needs tls: "1.3"')
        return self

    @property
    def connection(self) -> Tls:
        return Tls(self.tls, self.key, self.exchange, accelerator=self.accelerator)

    @property
    def short_connections(self) -> int:
        if self.connections is None:
            return self.connections_per_worker * self.workers
        return self.connections

    @property
    def sizes(self) -> list[int]:
        return [SHORT_SIZE, self.bulk_size] if self.workload == "mixed" else [SHORT_SIZE]
