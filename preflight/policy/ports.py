"""Sets of ports. The three protocols lie one after another on one line of numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from preflight.policy.spans import Spans, spans_of, subtract

PROTOCOLS = ("TCP", "UDP", "SCTP")
LAST_PORT = 65535
_STRIDE = 100_000
_QUERY = re.compile(r"(?:(tcp|udp|sctp)/)?([0-9]{1,5})(?:-([0-9]{1,5}))?", re.IGNORECASE)


def port_range(protocol: str, first: int = 1, last: int = LAST_PORT) -> Spans:
    base = PROTOCOLS.index(protocol) * _STRIDE
    return ((base + first, base + last),)


def one_port(protocol: str, number: int) -> Spans:
    return port_range(protocol, number, number)


def ports_of(numbers: Iterable[int]) -> Spans:
    return spans_of(one_port("TCP", number)[0] for number in numbers)


NO_PORTS: Spans = ()
ALL_PORTS: Spans = tuple(port_range(protocol)[0] for protocol in PROTOCOLS)
DNS_PORT = one_port("UDP", 53)


def port_names(ports: Spans) -> list[str]:
    """["TCP/80", "UDP/5000-5100"], ["all"] or []."""
    if ports == ALL_PORTS:
        return ["all"]
    names = []
    for low, high in ports:
        protocol, first, last = PROTOCOLS[low // _STRIDE], low % _STRIDE, high % _STRIDE
        names.append(f"{protocol}/{first}" if first == last else f"{protocol}/{first}-{last}")
    return names


@lru_cache(maxsize=1024)
def describe_ports(ports: Spans) -> str:
    """For people: the set, or what it leaves out where that is shorter."""
    if ports in (NO_PORTS, ALL_PORTS):
        return "all ports" if ports else "no port"
    rest = subtract(ALL_PORTS, ports)
    if len(rest) < len(ports):
        return f"all ports but {', '.join(port_names(rest))}"
    return ", ".join(port_names(ports))


def parse_ports(text: str) -> Spans | None:
    """`80`, `UDP/53` or `TCP/8000-8100`. As in a policy, TCP is the default."""
    match = _QUERY.fullmatch(text)
    if match is None:
        return None
    first, last = int(match[2]), int(match[3] or match[2])
    if not 1 <= first <= last <= LAST_PORT:
        return None
    return port_range((match[1] or "TCP").upper(), first, last)
