"""`test-plan.yaml` and the page that goes with it."""

from pathlib import PurePosixPath

from ghostlab_formats.jobs.plan import SUITES, Case, Plan
from ghostlab_formats.text import markdown
from ghostlab_formats.text.wording import count


def plan_files(plan: Plan, plan_file: str) -> dict[str, str]:
    return {plan_file: plan.to_json() if plan_file.endswith(".json") else plan.to_yaml(), **plan_page(plan, plan_file)}


def plan_page(plan: Plan, plan_file: str) -> dict[str, str]:
    path = PurePosixPath(plan_file)
    return {f"{plan_file}.md" if path.suffix == ".md" else str(path.with_suffix(".md")): _page(plan)}


def _page(plan: Plan) -> str:
    totals = [(suite, counts["cases"], counts["approved"]) for suite, counts in plan.suites.items()]
    coverage = [(markdown.code(tool), ", ".join(suites) or "none") for tool, suites in plan.coverage.tools.items()]
    return markdown.page(
        f"Test plan: {plan.id}",
        markdown.line(f"{count(len(plan.cases), 'case')} for {plan.source.mcp or plan.source.target}."),
        markdown.table(("Suite", "Cases", "Approved"), totals),
        markdown.section("Notes", markdown.bullets(plan.notes)),
        markdown.section("Gaps", markdown.bullets(plan.coverage.gaps)),
        markdown.section("Coverage", markdown.table(("Tool", "Suites"), coverage)),
        *(markdown.section(suite, _cases([case for case in plan.cases if case.suite == suite])) for suite in SUITES),
    )


def _cases(cases: list[Case]) -> str:
    rows = [
        (markdown.code(case.id), case.title + (" (not written yet)" if case.is_seed else ""), case.status)
        for case in cases
    ]
    return markdown.table(("Case", "What it checks", "Status"), rows)
