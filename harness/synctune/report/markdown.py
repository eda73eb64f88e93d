"""The summary for a pull request or a CI job's page."""

import re

from synctune.analysis.verdict import removal_lines
from synctune.records import Run
from synctune.report import tables
from synctune.report.evidence import Evidence
from synctune.report.opening import opening
from synctune.report.phrases import shortened
from synctune.units import counted

_MOST_ROWS, _LONGEST_TEXT = 15, 400
"""GitHub refuses a comment of more than 65,536 characters."""
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8288;"}
"""The invisible joiner after @ keeps a name from notifying somebody."""
_MARKUP = re.compile(
    r"""
    [\\`*\[\]|~$\#&<>@]
    | (?<![^\W_])_ | _(?![^\W_])       # inside a word, an underscore is no emphasis
    | :(?=//|[\w+-]+:) | (?<=www)\.    # bare links and emoji
    | ^[-+=]
    """,
    re.VERBOSE | re.IGNORECASE,
)


def escape(text: str) -> str:
    """One line that stays plain text in GitHub's and GitLab's Markdown, in a table too."""
    line = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()
    escaped = _MARKUP.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), line)
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def summary_markdown(run: Run) -> str:
    return summarise(Evidence(run))


def summarise(evidence: Evidence) -> str:
    info, start = evidence.info, opening(evidence)
    labels = f" ({', '.join(start.warnings)})" if start.warnings else ""
    findings = [*start.findings, *(removal_lines(evidence.advice)[:_MOST_ROWS] if info.kind != "check" else [])]
    blocks = [
        f"## synctune {info.kind}: {_brief(info.scenario)}{labels}",
        f"**{_brief(start.headline, 2000)}**",
        "\n".join(f"- {_brief(line, 1000)}" for line in findings),
        *(_table(table) for table in (*tables.results(evidence)[:2], tables.problems(evidence)) if table),
        " ".join(_brief(line) for line in start.basis),
        f"Repeat run {escape(info.run_id)} with {_code(info.command)}." if info.command else "",
    ]
    return "\n\n".join(block for block in blocks if block) + "\n"


def _table(table: tables.Table) -> str:
    shown = [row for index, row in enumerate(table.rows) if index < _MOST_ROWS or index == table.highlighted]
    rows = [
        [_brief(heading) for heading in table.headings],
        ["--:" if numeric else "---" for numeric in table.numeric],
        *([_brief(cell.text) for cell in row] for row in shown),
    ]
    left_out = len(table.rows) - len(shown)
    note = f"{table.note} The report has {counted(left_out, 'more row')}." if left_out else table.note
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"### {table.title}\n\n{lines}\n\n{escape(note)}".rstrip()


def _brief(text: str, longest: int = _LONGEST_TEXT) -> str:
    return escape(shortened(text, longest))


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{' '.join(text.splitlines())}{padding}{fence}"
