"""Working the pages of `ghostlab ui`."""

from support.jobs import write_plan, write_spec


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def enter(page, label, text):
    field = page.get_by_role("textbox", name=label, exact=True)
    # While Streamlit draws, the page still holds the fields of the last drawing.
    field.first.wait_for()
    page.locator("[data-test-script-state=notRunning]").wait_for()
    field.fill(text)
    field.blur()


def visit(page, job, view=None):
    page.goto(f"./?job={job}")
    if view:
        page.get_by_role("tab", name=view).click()


def write_job(site, job, command=None, cases=(), **sections):
    folder = site.folder / "jobs" / job
    folder.mkdir(parents=True)
    write_spec(folder, command, **sections)
    if cases:
        write_plan(folder, list(cases))
    return (folder / "ghostlab.yaml").rename(folder / "job.yaml")
