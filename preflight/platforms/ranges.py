"""Address ranges among a cluster's settings."""

from __future__ import annotations

import re

from preflight.model.values import Value, is_list, known_elements, shown

_CIDR = re.compile(r"(?:(?:\d{1,3}\.){3}\d{1,3}|[0-9a-fA-F]*:[0-9a-fA-F:]+)/\d{1,3}")


def cidrs(*values: Value) -> tuple[str, ...]:
    """The whole ranges in these values and lists. A bare size such as /14 tells nothing."""
    items = [
        item for value in values for item in (known_elements(value) if is_list(value) else [value])
    ]
    written = [shown(item, "") for item in items]
    return tuple(
        dict.fromkeys(text for text in written if _CIDR.fullmatch(text) and _is_valid(text))
    )


def _is_valid(text: str) -> bool:
    import ipaddress

    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        return False
    return True
