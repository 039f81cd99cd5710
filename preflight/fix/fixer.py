"""Giving findings their fixes."""

from __future__ import annotations

from preflight.model.findings import Finding
from preflight.model.options import Options
from preflight.rules.judging import Judge, Judged
from preflight.survey.assess import Assessed
from preflight.survey.clusters import Survey
from preflight.survey.inputs import Inputs


class Fixer:
    def __init__(self, inputs: Inputs, options: Options, judge: Judge, found: Survey) -> None:
        self._inputs = inputs

    def with_fixes(self, subject: Assessed | None, judged: Judged) -> list[Finding]:
        return judged.findings
