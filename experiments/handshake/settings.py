"""The settings of one point of the sweep."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from experiments.handshake.read import SHORT_PAGE_B, Factors
from experiments.tools.factors import Count
from experiments.tools.handover.settings import Sharing
from experiments.tools.openssl.tls import Tls
from hosts.config.fields import Size, WholeSeconds

POST_QUANTUM = "X25519MLKEM768"


class Settings(Factors, Sharing):
    connections_per_worker: Count = 32
    """How many short connections the workload `rate` holds open for each worker. There must be
    enough to keep every worker busy."""
    bulk_connections: Count = 16
    """How many long-lived connections carry the bulk downloads of the workload `mixed`."""
    bulk_size: Annotated[Size, Field(ge=1024)] = 100 * 1024**2
    """The size of each bulk download, in bytes. nicbench writes a file of this size under the
    host's `workdir`."""
    timeout_s: Annotated[WholeSeconds, Field(le=120)] = 30
    """How long a request may take."""
    duration_s: Annotated[WholeSeconds, Field(le=600)]
    """How long the load lasts. On a slow device, nicbench lengthens it, up to a minute."""

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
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
        """The kind of TLS connection that the point is about."""
        return Tls(
            self.tls, self.key, self.exchange, accelerator=self.accelerator, cipher=self.cipher
        )

    def short_connections(self, card_workers: int = 0) -> int:
        """Return how many connections ab holds at once. `card_workers` do handshakes in front."""
        if self.connections is not None:
            return self.connections
        if self.policy == "always":
            return self.connections_per_worker * card_workers
        # The server gets handshakes only once the card is at its threshold.
        held_by_card = (self.high_threshold or 0) * card_workers
        return self.connections_per_worker * self.workers + held_by_card

    @property
    def lasting_connections(self) -> int:
        """How many connections wrk holds."""
        return self.bulk_connections if self.workload == "mixed" else 0

    @property
    def page_sizes(self) -> list[int]:
        return [SHORT_PAGE_B, self.bulk_size] if self.workload == "mixed" else [SHORT_PAGE_B]
