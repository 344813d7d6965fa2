"""`audit.json` and the page that goes with it."""

from ghostlab_formats.judging.audit import Audit
from ghostlab_formats.text import markdown as md


def audit_files(audit: Audit) -> dict[str, str]:
    rows = [(md.code(each.subject), each.detail, each.fix) for each in audit.weaknesses]
    page = md.page(
        f"Audit of {audit.id}",
        md.escape(audit.headline),
        md.section("Weak spots", md.table(("Where", "What is wrong", "Fix"), rows)),
        md.section("Not audited", md.bullets(audit.unknown)),
        md.section("Notes", md.bullets(audit.notes)),
    )
    return {"audit.json": audit.to_json(), "audit.md": page}
