"""A hosts file: a machine on each line."""

import re
from dataclasses import dataclass
from pathlib import Path

from bench.errors import RequestError
from bench.results import store

MOST_NODES = 10_000
_LINE = re.compile(
    r"(?:(?P<scheme>ssh|tcp)://)?(?:(?P<user>\w[\w.-]*)@)?"
    r"(?P<address>\w[\w.-]{0,252}|\[[0-9a-f:]+\])(?::(?P<port>\d{1,5}))?/?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Host:
    scheme: str
    user: str | None
    address: str
    port: int | None

    @property
    def name(self) -> str:
        return self.url.removeprefix("ssh://")

    @property
    def url(self) -> str:
        user, port = f"{self.user}@" if self.user else "", f":{self.port}" if self.port else ""
        return f"{self.scheme}://{user}{self.address}{port}"

    @property
    def machine(self) -> tuple[str, int]:
        """Two logins to one machine would measure each other."""
        return self.address.lower(), self.port or 22


def read(path: Path) -> list[Host]:
    hosts: dict[tuple[str, int], Host] = {}
    for number, line in enumerate(store.read_typed(path).splitlines(), start=1):
        if typed := line.partition("#")[0].strip():
            host = _parse(typed, f"{path}, line {number}")
            hosts.setdefault(host.machine, host)
    if not 1 <= len(hosts) <= MOST_NODES:
        raise RequestError(f"{path} names {len(hosts):,} hosts; a fleet has 1 to {MOST_NODES:,}.")
    return list(hosts.values())


def _parse(typed: str, place: str) -> Host:
    found = _LINE.fullmatch(typed)
    if not found or not 0 < int(found["port"] or 22) < 2**16:
        raise RequestError(
            f"{place}: {typed[:80]!r} is not a host. "
            "Write one on each line, as host, user@host or user@host:port."
        )
    port = int(found["port"]) if found["port"] else None
    return Host((found["scheme"] or "ssh").lower(), found["user"], found["address"], port)
