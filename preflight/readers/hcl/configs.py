"""The declarations in one folder, with override files merged in."""

from __future__ import annotations

import os
from collections.abc import Iterable

from preflight.model.errors import InputError
from preflight.readers.files import Files
from preflight.readers.hcl.syntax.bodies import LABELS, Attribute, Block, Body, read_body
from preflight.readers.hcl.syntax.source import Source

SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json")


class Config:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        # By type and labels: ("resource", "aws_vpc", "main"), ("variable", "name").
        self.declared: dict[tuple[str, ...], Block] = {}
        self.locals: dict[str, Attribute] = {}
        self.providers: list[Block] = []
        self.settings: list[Block] = []

    def of_type(self, *types: str) -> list[Block]:
        return [block for block in self.declared.values() if block.type in types]

    def add(self, block: Block, override: bool) -> None:
        if block.type == "locals":
            for name, attribute in block.body.attributes.items():
                if name in self.locals and not override:
                    raise attribute.source.error(attribute.key[0], f"local.{name} is set twice")
                self.locals[name] = attribute
        elif block.type == "terraform":
            self.settings.append(block)
        elif block.type == "provider" and len(block.labels) == 1:
            self.providers.append(block)
        elif block.type in LABELS:
            self._declare(block, override)

    def _declare(self, block: Block, override: bool) -> None:
        if len(block.labels) != LABELS[block.type]:
            problem = f"a {block.type} block takes {LABELS[block.type]} label(s)"
            raise block.source.error(block.key[0], problem)
        key = (block.type, *block.labels)
        base = self.declared.get(key)
        if base is not None and not override:
            problem = f"{' '.join(key)} is also declared at {base.origin().place}"
            raise block.source.error(block.key[0], problem)
        if base is not None:
            block = Block(key, base.source, base.key, base.span, _Merged(base, block))
        self.declared[key] = block


class _Merged:
    """An override's attributes replace their namesakes, and its blocks all those of their type."""

    def __init__(self, base: Block, override: Block) -> None:
        self._base = base
        self._override = override

    def __call__(self) -> Body:
        base, override = self._base.body, self._override.body
        replaced = {*override.attributes, *(block.gives for block in override.blocks)}
        kept = {name: item for name, item in base.attributes.items() if name not in replaced}
        blocks = [block for block in base.blocks if block.gives not in replaced]
        return Body(kept | override.attributes, blocks + override.blocks)


class Library:
    """Reads folders and files. Scans are shared with every later reading of the same text."""

    def __init__(self, files: Files, scans: dict[tuple[str, str], Body] | None = None) -> None:
        self.files = files
        self.scans = {} if scans is None else scans
        self._configs: dict[str, Config] = {}

    def names(self, folder: str) -> list[str]:
        """The folder's files, in the order in which Terraform reads them."""
        try:
            with os.scandir(folder) as entries:
                found = {entry.name for entry in entries if os.path.isfile(entry)}
        except OSError as error:
            cause = f"it cannot be read ({error.strerror})"
            raise InputError(folder, cause, "Check the path and its permissions") from None
        for name in self.files.overlay:
            if (os.path.dirname(name) or ".") == folder:
                found.add(os.path.basename(name))
        return sorted(found)

    def body(self, name: str) -> Body:
        key = (name, self.files.text(name))
        if key not in self.scans:
            source = Source(*key)
            if name.endswith(".json"):
                from preflight.readers.hcl.syntax.json_bodies import read_json_body

                self.scans[key] = read_json_body(source, variables=not name.endswith(SUFFIXES))
            else:
                self.scans[key] = read_body(source, 0, len(source.text))
        return self.scans[key]

    def config(self, folder: str) -> Config:
        if folder not in self._configs:
            config = Config(folder)
            for name in sorted(_sources(self.names(folder)), key=_is_override):
                for block in self.body(inside(folder, name)).blocks:
                    config.add(block, _is_override(name))
            self._configs[folder] = config
        return self._configs[folder]


def inside(folder: str, *names: str) -> str:
    return os.path.normpath(os.path.join(folder, *names))


def _sources(names: Iterable[str]) -> list[str]:
    """As in OpenTofu, x.tofu stands in place of x.tf."""
    found = [name for name in names if name.endswith(SUFFIXES) and not name.startswith(".")]
    shadowed = {".tf".join(name.rsplit(".tofu", 1)) for name in found if ".tofu" in name[-10:]}
    return [name for name in found if name not in shadowed]


def _is_override(name: str) -> bool:
    stem = name.removesuffix(".json").rpartition(".")[0]
    return stem == "override" or stem.endswith("_override")
