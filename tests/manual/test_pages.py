"""The manual names only commands, flags and files that exist."""

import re
import shlex
from functools import cache
from itertools import takewhile
from urllib.parse import unquote, urlsplit

import pytest
from typer.core import TyperGroup

from ghostlab_cli.main import load_command, summaries
from support.cli_page import PAGE, cli_page
from support.manual import PAGES, anchors, code_spans, links, shell_blocks
from support.programs import ROOT

# At the start of a line or a pipe, or after a variable, a `$(` or a script that wraps it.
GHOSTLAB = re.compile(r"(?:^ *|\$\(|=\S+ |\.py |[|&;] )ghostlab +([a-z].*)")

command_named = cache(load_command)


def arguments_in(text):
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return list(takewhile(lambda word: word not in (")", ">", "|", "&", "&&", ";"), lexer))


def resolve(words):
    assert words[0] in summaries(), f"there is no command {words[0]}"
    command, rest = command_named(words[0]), words[1:]
    return (command.commands[rest[0]], rest[1:]) if isinstance(command, TyperGroup) and rest else (command, rest)


@pytest.mark.parametrize("page", PAGES)
def test_each_command_line_parses(page):
    for found in filter(None, (GHOSTLAB.search(line) for block in shell_blocks(page) for line in block.lines)):
        command, arguments = resolve(arguments_in(found[1]))
        command.make_context(found[0], arguments)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_the_text_have_the_flags_that_it_gives_them(page):
    for found in filter(None, map(GHOSTLAB.match, code_spans(page))):
        command, words = resolve(found[1].partition(" -- ")[0].split())
        known = {flag for parameter in command.params for flag in parameter.opts + parameter.secondary_opts}
        assert set(re.findall(r"--[a-z][\w-]*", " ".join(words))) <= known | {"--help"}, found[0]


@pytest.mark.parametrize("page", PAGES)
def test_each_relative_link_leads_somewhere(page):
    broken = []
    for link in (link for link in map(urlsplit, links(page)) if not link.scheme):
        path = ((ROOT / page).parent / unquote(link.path)).resolve() if link.path else ROOT / page
        if not path.exists() or (link.fragment and link.fragment not in anchors(path)):
            broken.append(link.geturl())
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {link.partition("#")[0] for link in links("README.md")} == {"README.md"}


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == cli_page(), "run `make docs`"
