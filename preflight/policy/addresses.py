"""Sets of addresses. IPv6 follows IPv4 on one line of numbers, with a gap between them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, summarize_address_range

from msgspec import Struct

from preflight.policy.spans import Spans, spans_of

_V6 = 2**33
_IPV4 = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})")
_CIDR = re.compile(r"([0-9a-fA-F:.]{2,60})/([0-9]{1,9})")


class Cidr(Struct, frozen=True):
    text: str
    family: int
    prefix: int
    first: int
    last: int
    # False with host bits, leading zeros or a mapped IPv4 address, which old servers let pass.
    strict: bool

    @property
    def spans(self) -> Spans:
        return ((self.first, self.last),)


@lru_cache(maxsize=4096)
def parse_cidr(text: str) -> Cidr | None:
    """As the API server parses one before strict validation."""
    match = _CIDR.fullmatch(text)
    address = _address(match[1]) if match else None
    if match is None or address is None:
        return None
    family, number, plain = address
    prefix, bits = int(match[2]), 32 if family == 4 else 128
    if prefix > bits:
        return None
    size = 1 << (bits - prefix)
    first = number - number % size + (_V6 if family == 6 else 0)
    strict = plain and number % size == 0 and str(prefix) == match[2]
    return Cidr(text, family, prefix, first, first + size - 1, strict)


def _address(text: str) -> tuple[int, int, bool] | None:
    if match := _IPV4.fullmatch(text):
        parts = [int(part) for part in match.groups()]
        if max(parts) > 255:
            return None
        return 4, int.from_bytes(bytes(parts)), ".".join(map(str, parts)) == text
    try:
        address = IPv6Address(text)
    except ValueError:
        return None
    return 6, int(address), address.ipv4_mapped is None


def as_cidr(address: str) -> str:
    return address if "/" in address else f"{address}/{128 if ':' in address else 32}"


def parse_range(text: str) -> Cidr | None:
    """A CIDR or a single address."""
    return parse_cidr(as_cidr(text))


def addresses_of(texts: Iterable[str]) -> Spans:
    return spans_of((cidr.first, cidr.last) for text in texts if (cidr := parse_range(text)))


def cidr_names(addresses: Spans) -> list[str]:
    """The fewest CIDRs that make up the set."""
    names: list[str] = []
    for low, high in addresses:
        if low < _V6:
            names += map(str, summarize_address_range(IPv4Address(low), IPv4Address(high)))
        else:
            ends = IPv6Address(low - _V6), IPv6Address(high - _V6)
            names += map(str, summarize_address_range(*ends))
    return names


EVERY_ADDRESS = {4: addresses_of(["0.0.0.0/0"]), 6: addresses_of(["::/0"])}
# Where pods and nodes can be when the input does not show their ranges.
PRIVATE = addresses_of(
    ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"]
)
