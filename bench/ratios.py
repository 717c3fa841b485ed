"""The table of ratios in docs/performance.md."""

from pathlib import Path

from harness import format_time

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
HEAD = (
    "| workload | mislogit | fastest peer | its time | ratio | target | over its grid |\n"
    + "|---" * 7
    + "|\n"
)


def _format_ratio(ratio):
    return f"{float(f'{ratio:.2g}'):,g}x"


def format_row(outcome):
    target = "" if outcome.target is None else _format_ratio(outcome.target)
    ratio = _format_ratio(outcome.ratio)
    if target and outcome.ratio < outcome.target:
        ratio, target = "under " * (ratio == target) + ratio, f"{target}, **not met**"
    times = format_time(outcome.ours), outcome.peer, format_time(outcome.theirs)
    return f"| {' | '.join((outcome.workload, *times, ratio, target, outcome.detail))} |"


def write_row(outcome, workloads):
    """Put the outcome in the table, whose rows follow `workloads`. Rows of any other name are dropped."""
    before, rest = PAGE.read_text("utf-8").split(HEAD)
    table, _, after = rest.partition("\n\n")
    rows = {line.split(" | ")[0].removeprefix("| "): line for line in table.splitlines()}
    rows[outcome.workload] = format_row(outcome)
    table = "\n".join(rows[name] for name in workloads if name in rows)
    PAGE.write_text(f"{before}{HEAD}{table}\n\n{after}", "utf-8")
