"""Which of the user's lines a diff may show.

Context is optional, so a context line is shown only if it is plainly harmless. A changed line
cannot be left out of a diff, so it is held back only if something about it suggests a secret.
"""

from __future__ import annotations

import re
from collections.abc import Collection

_KEY = r'["\']?[\w./-]{1,63}["\']?'
_STRUCTURE = re.compile(
    rf"[\s\[\]{{}}(),-]*|\s*(- )?{_KEY}\s*[:=]?\s*(\w+\()?[\[{{]*[\]}}]*,?"
    r'|\s*(resource|data|module|variable|output|provider|dynamic)( "[\w-]+")+ \{\}?'
)
_ASSIGNMENT = re.compile(rf"\s*(?:- )?({_KEY})\s*[:=]\s*(.+?),?")
# Values that cannot be secrets: flags, small numbers, versions, ranges, and HCL's references.
_NO_TEXT = re.compile(r"""true|false|null|[\[{]\s*[\]}]|"?v?\d{1,5}(\.\d{1,3}){0,3}(/\d\d?)?"?""")
_REFERENCE = re.compile(
    r"\s*[\w-]+ += (string|bool|number|any|[a-z_][a-z\d_]*(\.[a-z_][\w-]*|\[\d+\]){1,8}|<<-?[A-Z]+),?"
)
_HEREDOC_END = re.compile(r"\s*(EO[FTL]|YAML|JSON|VALUES)")
_NAME_KEY = re.compile(
    r"(?i)(\w*cluster_?|addon_|metadata\.)?name|namespace|kind|apiVersion|app|k8s-app|protocol|operator|os_?type|provider"
    r"|\w*(plugin|policy|policyTypes|data_?plane|plugin_?mode|cidr|network_driver|datapath_provider)"
)
_NAME_VALUE = re.compile(r"""["'\[]?[\w./:, -]{1,63}["'\]]?""")
_SECRET_WORD = re.compile(
    r"(?i)secret|passw|passphrase|\bpwd|_pwd|token|credential|bearer|[a-z][_-]?key\b|key_?data"
    r"|private|certificate|-----BEGIN|connection_?string|://[^/\s]*@"
)
# Random text: a long run of letters and digits with both in it.
_RANDOM = re.compile(r"(?=[A-Za-z+/]*\d)(?=[\d+/]*[A-Za-z])[A-Za-z\d+/]{20,}")
_SENSITIVE_VARIABLE = re.compile(r'(?ms)^variable\s+"?([\w-]+)"?\s*\{((?:(?!^variable\s).)*)')


def is_harmless(line: str) -> bool:
    """Whether the line is only structure, a name or a network setting."""
    line = line.strip("\ufeff\r\n").rstrip()
    if _RANDOM.search(line):
        return False
    if _REFERENCE.fullmatch(line) or _HEREDOC_END.fullmatch(line):
        return True
    if _STRUCTURE.fullmatch(line):
        # A bare word may be a list's item or a line of a key.
        return not re.search(r"\w", line) or bool(re.search(r"[:={\[]", line))
    assignment = _ASSIGNMENT.fullmatch(line)
    if assignment is None or _SECRET_WORD.search(line):
        return False
    key, value = assignment[1].strip("\"'").rpartition("/")[2], assignment[2]
    return bool(
        _NO_TEXT.fullmatch(value) or (_NAME_KEY.fullmatch(key) and _NAME_VALUE.fullmatch(value))
    )


def is_suspect(line: str, sensitive: Collection[str]) -> bool:
    """`sensitive` are the names of variables that are marked so."""
    line = line.strip("\ufeff\r\n").expandtabs()
    if not line.isprintable() or any(
        word in sensitive for word in re.findall(r"([\w-]+)\"?\s*[:=]", line)
    ):
        return True
    return bool(_SECRET_WORD.search(line) or _RANDOM.search(line)) and not _only_refers(line)


def _only_refers(line: str) -> bool:
    assignment = _ASSIGNMENT.fullmatch(line.rstrip())
    return assignment is not None and bool(
        re.fullmatch(r"true|false|null|(var|local|each)\.[\w.]+", assignment[2])
    )


def sensitive_variables(source: str) -> list[str]:
    found = _SENSITIVE_VARIABLE.findall(source)
    return [name for name, body in found if re.search(r"\b(sensitive|ephemeral)\s*=\s*true", body)]
