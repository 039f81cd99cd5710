"""One instance of a module: what its variables, locals, resources and module calls stand for."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from preflight.model import limits
from preflight.model.errors import InputError
from preflight.model.options import Options
from preflight.readers.hcl.configs import Config, Library, inside
from preflight.readers.hcl.installed import Installed, is_local
from preflight.readers.hcl.instances import Instance
from preflight.readers.hcl.language.conversion import convert, or_default
from preflight.readers.hcl.language.evaluate import attribute_cell
from preflight.readers.hcl.language.scopes import Budget, Host, Scope
from preflight.readers.hcl.language.terms import (
    SENSITIVE,
    Cell,
    Failure,
    Lazy,
    Open,
    Term,
    is_null,
    placed,
)
from preflight.readers.hcl.repetition import Turn, collected, turns_of
from preflight.readers.hcl.syntax.bodies import Attribute, Block
from preflight.readers.hcl.variables import TERRAGRUNT_FILE, RootVariables

META = ("source", "version", "count", "for_each", "providers", "depends_on")


class Workspace(Struct, frozen=True, eq=False):
    """What all the modules under one root share."""

    folder: str
    options: Options
    library: Library
    installed: Installed
    variables: RootVariables
    # A root variable's value in the plan, where that is not what the source says.
    planned: Callable[[str], Term | None]
    budget: Budget


class Call(Struct, frozen=True, eq=False):
    caller: Module
    block: Block
    turn: Turn


class Module(Host):
    """`config` is None for a module that could not be read, and `unread` says why."""

    def __init__(
        self, workspace: Workspace, config: Config | None, call: Call | None, unread: str = ""
    ) -> None:
        super().__init__(workspace.library.files, workspace.folder, workspace.budget)
        self.workspace = workspace
        self.config = config or Config("")
        self.call = call
        self.unread = unread
        self.scope = Scope(self)
        self.turn = call.turn if call else Turn(None, self.scope)
        self.names: tuple[str, ...] = (*call.caller.names, *call.block.labels) if call else ()
        self.address: str = ""
        self.doubt: Term | None = None
        if call:
            self.address = f"{call.caller.prefix}module.{self.names[-1]}{call.turn.suffix}"
            self.doubt = call.caller.doubt or call.turn.doubt
        self.prefix: str = self.address and f"{self.address}."
        self._cells: dict[tuple[str, ...], Cell] = {}
        self._instances: dict[Block, list[Instance]] = {}
        self._children: dict[Block, list[Module]] = {}

    def resolve(self, names: tuple[str, ...]) -> Term:
        if names not in self._cells:
            self._cells[names] = self._cell(names)
        return self._cells[names].force()

    def block_of(self, names: tuple[str, ...]) -> Block | None:
        """The resource, data source or module call that a reference starts with."""
        if names[0] == "module":
            return self.config.declared.get(names[:2])
        prefixed = names[0] in ("data", "ephemeral", "resource")
        return self.config.declared.get(names[:3] if prefixed else ("resource", *names[:2]))

    def instances(self, block: Block) -> list[Instance]:
        if block not in self._instances:
            found = [Instance(self, block, turn) for turn in turns_of(block, self.scope)]
            self._instances.setdefault(block, found)
        return self._instances[block]

    def children(self, block: Block) -> list[Module]:
        if block not in self._children:
            if len(self.names) >= limits.MODULE_DEPTH:
                cause = f"modules are nested more than {limits.MODULE_DEPTH} deep"
                raise InputError(block.origin(), cause, "Check whether a module calls itself")
            turns = turns_of(block, self.scope)
            self.budget.instantiate(len(turns))
            config, unread = self.locate(block) if turns else (None, "")
            found = [Module(self.workspace, config, Call(self, block, t), unread) for t in turns]
            self._children.setdefault(block, found)
        return self._children[block]

    def locate(self, block: Block) -> tuple[Config | None, str]:
        """A module call's configuration, or why it cannot be read."""
        source = self.text_of(block, "source")
        if source is None:
            return None, "its source is not known"
        folder: str | None = inside(self.config.folder, source.replace("\\", "/"))
        if not is_local(source) and not os.path.isabs(source):
            key = ".".join((*self.names, *block.labels))
            folder, why = self.workspace.installed.find(key, source, self.text_of(block, "version"))
        else:
            why = "its folder is missing"
        if folder is None or not os.path.isdir(folder):
            return None, why
        config = self.workspace.library.config(folder)
        if not (config.declared or config.locals or config.settings or config.providers):
            return None, "its folder holds no Terraform source"
        return config, ""

    def text_of(self, block: Block, name: str) -> str | None:
        attribute = block.body.attributes.get(name)
        data = attribute_cell(attribute, self.scope, name).force().data if attribute else None
        return data if isinstance(data, str) else None

    def argument(self, variable: Block) -> tuple[Attribute, Scope] | None:
        """What sets a variable, other than its default, and the scope to evaluate it in."""
        if self.call is not None:
            attribute = self.call.block.body.attributes.get(variable.labels[0])
            return (attribute, self.turn.scope) if attribute else None
        attribute = self.workspace.variables.supplied(variable)
        return (attribute, self.constants) if attribute else None

    @cached_property
    def constants(self) -> Scope:
        return Scope(Host(self.files, self.folder, self.budget))

    def term(self) -> Term:
        """The module's outputs, as its caller sees them."""
        refs = frozenset({(self, None)})
        if self.unread:
            reason = f"{self.address} was not read ({self.unread})"
            return Term(Open(reason, "Run terraform get and check again", not_null=True), refs=refs)
        return Term(self._outputs, refs=refs)

    @cached_property
    def _outputs(self) -> dict[str, Cell]:
        blocks = self.config.of_type("output")
        return {block.labels[0]: Lazy(partial(self._output, block)) for block in blocks}

    def _output(self, block: Block) -> Term:
        if "value" not in block.body.attributes:
            raise block.source.error(block.key[0], "an output needs a value")
        value = block.body.attributes["value"]
        term = attribute_cell(value, self.scope, f"output.{block.labels[0]}").force()
        return self._marked(block, term)

    def _marked(self, block: Block, term: Term) -> Term:
        secret = any(self._switch(block, name) for name in ("sensitive", "ephemeral"))
        return replace(term, secrecy=SENSITIVE) if secret else term

    def _switch(self, block: Block, name: str) -> bool | None:
        if name not in block.body.attributes:
            return None
        data = attribute_cell(block.body.attributes[name], self.constants, name).force().data
        return data is not False and data != "false"

    def _cell(self, names: tuple[str, ...]) -> Cell:
        kind, name = names[:2]
        if kind == "local" and name in self.config.locals:
            return attribute_cell(self.config.locals[name], self.scope, f"local.{name}")
        if kind == "var" and (variable := self.config.declared.get(("variable", name))):
            return Lazy(partial(self._variable, variable))
        if names in (("path", "module"), ("path", "root"), ("path", "cwd")):
            folder = self.config.folder if name == "module" else self.folder
            path = (
                os.path.abspath(folder) if name == "cwd" else os.path.relpath(folder, self.folder)
            )
            return Term(path.replace(os.sep, "/"))
        if names in (("terraform", "workspace"), ("tofu", "workspace")):
            return self._workspace_name()
        if (block := self.block_of(names)) is None:
            # Not a Failure: `try` does not catch this in Terraform either.
            return Term(Open(f"{'.'.join(names)} is not declared", "Run terraform validate"))
        expand = self.children if kind == "module" else self.instances
        return Lazy(lambda: collected(block, expand(block)))

    def _workspace_name(self) -> Term:
        name = self.workspace.options.environ.get("TF_WORKSPACE")
        selected = inside(self.workspace.installed.data_folder, "environment")
        if not name and os.path.isfile(selected):
            name = self.files.text(selected).strip()
        remedy = "Set TF_WORKSPACE to the workspace's name (the first one is called default)"
        return Term(name or Open("terraform.workspace is not known", remedy, not_null=True))

    def _variable(self, block: Block) -> Term:
        planned = self.workspace.planned(block.labels[0]) if self.call is None else None
        return self.typed(block, planned or self.given(block))

    def given(self, block: Block) -> Term:
        """A variable's value before it is converted."""
        name, workspace = block.labels[0], self.workspace
        path = f"var.{name}"
        hidden = self.call is None and workspace.options.hidden_terraform_vars
        if hidden and name not in workspace.variables.explicit:
            reason = f"{path} may be set by a flag of Terraform's that preflight cannot see"
            return placed(Term(Open(reason, f"Pass {name} on to preflight")), block.origin(path))
        if found := self.argument(block):
            return attribute_cell(*found, path).force()
        remedy = f"Give it with --var {name}=VALUE or --var-file FILE"
        if self.call is None and workspace.variables.set_by_terragrunt(name):
            reason = f"{path} is set in {TERRAGRUNT_FILE}, which preflight does not evaluate"
            return placed(Term(Open(reason, f"{remedy}, or check a plan")), block.origin(path))
        if "default" in block.body.attributes:
            return self._default(block)
        if self.call is not None:
            remedy = f"Set {name} in the call of {self.address}"
        return placed(Term(Open(f"{path} is not set", remedy)), block.origin(path))

    def _default(self, block: Block) -> Term:
        default = block.body.attributes["default"]
        return attribute_cell(default, self.constants, f"var.{block.labels[0]}").force()

    def typed(self, block: Block, term: Term) -> Term:
        attributes: Mapping[str, Attribute] = block.body.attributes
        if is_null(term) is not False and self._switch(block, "nullable") is False:
            if "default" in attributes:
                term = or_default(term, self._default(block))
            elif isinstance(term.data, Open):
                term = replace(term, data=replace(term.data, not_null=True))
        if "type" in attributes:
            try:
                term = convert(attributes["type"].node, self.constants, term)
            except Failure as failure:
                reason = f"var.{block.labels[0]} does not fit its type ({failure})"
                term = Term(Open(reason, "Correct its value"), term.trail, term.secrecy)
        return self._marked(block, term)
