"""Files that are named like manifests, and whose content is locked away or kept elsewhere."""

from __future__ import annotations

import re

from preflight.model.resources import Gap
from preflight.model.values import Origin

_SEALS = (
    (re.compile(rb"\0GITCRYPT"), "is encrypted", "Run `git-crypt unlock`"),
    (re.compile(rb"\$ANSIBLE_VAULT;"), "is encrypted", "Pipe in what `ansible-vault view` prints"),
    (re.compile(rb"version https://git-lfs"), "is a Git LFS pointer", "Run `git lfs pull`"),
)
# SOPS usually leaves the kind readable, and then the file is read like any other.
_SOPS_KIND = re.compile(rb'(?m)^(?:kind: |\s{0,4}"kind": ?")ENC\[AES256_GCM,')


def sealed_gap(name: str, raw: bytes) -> Gap | None:
    found = next(((state, step) for mark, state, step in _SEALS if mark.match(raw)), None)
    if found is None and b"ENC[AES256_GCM," in raw and _SOPS_KIND.search(raw):
        found = "is encrypted", "Pipe in what `sops decrypt` prints"
    if found is None:
        return None
    state, step = found
    message = f"{name} {state} and was not read. {step}, or exclude it if it holds no policy"
    return Gap(name, message, Origin(name))
