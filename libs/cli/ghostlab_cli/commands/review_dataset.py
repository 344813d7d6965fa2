"""Show what a dataset covers, flag doubtful cases, and approve or reject them."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab._dataset_review import review, review_files, summary
from ghostlab._files import write_atomically
from ghostlab._jobs.editing import replace_section
from ghostlab_cli.history import DbOption, note_step
from ghostlab_cli.options import JsonOption
from ghostlab_cli.stages.output import print_json, show_path, words_aside
from ghostlab_cli.terminal import say
from ghostlab_cli.word_lists import with_word_lists, words_of
from ghostlab_formats.conversations.dataset import Dataset, DatasetStatus, manifest_path, persona_stems, read_dataset
from ghostlab_formats.errors import UsageError
from ghostlab_formats.ids import first_repeated
from ghostlab_formats.jobs.profile import Profile
from ghostlab_formats.parsing.reader import read_data, read_document

SETTINGS = with_word_lists("--approve", "--reject", "--needs-edit")

Ids = list[str] | None


def command(
    dataset: Annotated[Path, typer.Option(help="The dataset's folder.")],
    profile: Annotated[Path | None, typer.Option(help="A capabilities.json, to measure coverage against.")] = None,
    approve: Annotated[Ids, typer.Option(metavar="[ID]...", help="Approve these cases, or with no ids all.")] = None,
    reject: Annotated[Ids, typer.Option(metavar="[ID]...", help="Reject them. They then never run.")] = None,
    needs_edit: Annotated[Ids, typer.Option(metavar="[ID]...", help="Mark them for editing.")] = None,
    db: DbOption = None,
    as_json: JsonOption = False,
) -> None:
    source, loaded = manifest_path(dataset), read_dataset(dataset)
    about = read_document(profile, Profile) if profile else None
    flags: dict[DatasetStatus, Ids] = {"approved": approve, "rejected": reject, "needs-edit": needs_edit}
    if choices := {status: words_of(ids) for status, ids in flags.items() if ids}:
        _curate(loaded, choices)
        _save_statuses(loaded, source)
    report = review(loaded, about, persona_stems(source.parent))
    for name, content in review_files(report).items():
        write_atomically(source.with_name(name), content)
    with words_aside(as_json):
        say("\n".join([*summary(report), *(f"{flag['kind']}: {flag['detail']}" for flag in report["flags"])]))
        show_path("Review", source.with_name("review.md"))
    note_step(db, "review-dataset", source.parent, summary(report)[0])
    if as_json:
        print_json(report)


def _curate(dataset: Dataset, choices: dict[DatasetStatus, list[str]]) -> None:
    """A flag with no ids goes first, so that `--approve --reject a` approves all the rest."""
    if contested := first_repeated(case for ids in choices.values() for case in set(ids) or ["every case"]):
        raise UsageError(f"Two of --approve, --reject and --needs-edit name {contested}. Give each case one status.")
    for status, ids in sorted(choices.items(), key=lambda choice: bool(choice[1])):
        dataset.curate(status, ids)


def _save_statuses(dataset: Dataset, source: Path) -> None:
    """Into the data as it was written, so that the user's own keys, comments and format stay."""
    data = read_data(source)
    for written, case in zip(data["cases"], dataset.manifest.cases, strict=True):
        written["status"] = case.status
    replace_section(source, "cases", data["cases"])
