"""How Terraform writes a string."""

from __future__ import annotations

import json


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")
