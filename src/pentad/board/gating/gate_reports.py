"""A gate's result for a CI system: JUnit XML, and Markdown for a pull request."""

import re
from xml.etree import ElementTree

from pentad.board.gating.gate import GateResult
from pentad.board.wording import shown, shown_interval
from pentad.figures.figure import all_figures
from pentad.text.terminal import printable

# Marks, HTML, table cells and formulas; and what would become a link, a mention or an emoji.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


def junit_xml(result: GateResult) -> bytes:
    """One test case for each check."""
    name = _xml_text(f"pentad.{result.board.batch or 'production'}")
    failures = sum(not check.passed for check in result.checks)
    counts = {"tests": str(len(result.checks)), "failures": str(failures), "errors": "0"}
    suites = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(suites, "testsuite", counts, name=name)
    for check in result.checks:
        title, message = _xml_text(f"{check.name} {check.condition}"), _xml_text(check.message)
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=title)
        if check.passed:
            ElementTree.SubElement(case, "system-out").text = message
        else:
            ElementTree.SubElement(case, "failure", message=message).text = message
    ElementTree.indent(suites)
    document: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _xml_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))


def markdown(result: GateResult) -> str:
    board = result.board
    lines = [f"## pentad: {_escaped(result.headline)}", ""]
    if result.comparison:
        lines += [f"Summary: {_escaped(result.comparison.summary)}", ""]
    lines += ["| Result | Figure | Condition | Found |", "|---|---|---|---|"]
    for check in sorted(result.checks, key=lambda check: check.passed):
        cells = map(_escaped, (check.name, check.condition, check.message))
        lines.append(f"| {'pass' if check.passed else '**FAIL**'} | {' | '.join(cells)} |")
    lines += ["", "| Axis | Headline | Value | 95% interval | n |", "|---|---|--:|--:|--:|"]
    for name, figure in all_figures().items():
        if figure.headline:
            found = board.figures[name]
            value = _escaped(shown(found.value, figure.unit))
            interval = _escaped(shown_interval(found.low, found.high, figure.unit))
            lines.append(f"| {figure.axis} | {name} | {value} | {interval} | {found.n:,} |")
    remarks = [f"**{finding.code}**: {_escaped(finding.message)}" for finding in board.findings]
    remarks += map(_escaped, [*result.notes, *(use.description for use in board.verifiers)])
    lines += ["", *(f"- {remark}" for remark in remarks)]
    return "\n".join(lines).rstrip() + "\n"


def _escaped(text: str) -> str:
    one_line = " ".join(printable(text).split())
    # A backslash does not stop a mention; an invisible joiner does.
    return _ACTIVE.sub(r"\\\g<0>", one_line).replace("@", "@\u2060")
