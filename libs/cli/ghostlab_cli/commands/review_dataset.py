"""Show what a dataset covers, flag doubtful cases, and approve or reject them."""

from pathlib import Path
from typing import Annotated

import typer

from ghostlab.conversations.datasets import review_dataset
from ghostlab_cli.options import DbOption, JsonOption
from ghostlab_cli.output import on_terminal, print_json, show_path
from ghostlab_cli.terminal import say
from ghostlab_cli.word_lists import with_word_lists, words_of
from ghostlab_formats.conversations.dataset import DatasetStatus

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
    flags: dict[DatasetStatus, Ids] = {"approved": approve, "rejected": reject, "needs-edit": needs_edit}
    with on_terminal(as_json):
        found = review_dataset(dataset, {status: words_of(ids) for status, ids in flags.items() if ids}, profile, db)
        say("\n".join([*found.summary, *(f"{flag['kind']}: {flag['detail']}" for flag in found.report["flags"])]))
        show_path("Review", found.page)
    if as_json:
        print_json(found.report)
