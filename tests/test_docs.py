"""The manual's examples run, its options exist, and its links lead somewhere.

`tests.examples` says how to write an example.
"""

import re
from functools import cache

import pytest

from tests.examples import agrees, blocks, run_examples
from tests.support import ROOT, run

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *DOCS]


@pytest.mark.parametrize("page", DOCS, ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(tmp_path, page):
    run_examples(blocks(page.read_text("utf-8")), tmp_path)


@pytest.mark.parametrize(
    ("shown", "verdict"),
    [
        ("09:00:00 model 76c20e11012e\nfat 22.61 3\nlast", True),
        ("...\nfat  22.6 3\n...", True),
        ("... model ...\n...\nlast", True),
        ("...\nfat 22.9 3\n...", False),
        ("...\nfat 22.6 4\n...", False),
        ("... model ...\nlast", False),
        ("...\nlast\nfat ...", False),
        ("...\nfat ...", False),
    ],
)
def test_shown_output_may_differ_only_in_what_does_not_matter(shown, verdict):
    assert agrees(shown, "10:11:12  model 88561a92ea6d\n\nfat   22.604   3\nlast\n") == verdict


@pytest.mark.parametrize(
    "page",
    [
        "```sh\nfalse\ntrue\n```\n",
        "```sh\ntrue  # exits with 1\n```\n",
        "```python\nprint(1)\n```\n\n```text\n2\n```\n",
    ],
)
def test_a_wrong_example_is_noticed(tmp_path, page):
    with pytest.raises(AssertionError):
        run_examples(blocks(page), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_names_its_language(page):
    """A block with no language, or a misspelt one, would escape being run."""
    languages = {block.language for block in blocks(page.read_text("utf-8"))}
    assert languages <= {"sh", "python", "text", "toml", "console", "json", "csv"}


@cache
def usage(program, subcommand):
    done = run(program, subcommand, "--help")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(page):
    text = page.read_text("utf-8").replace("\\\n", " ")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
    for program, subcommand, rest in re.findall(
        r"(?:^|`|^\$ |bin/)(atline[\w-]*) ([a-z][\w-]*)([^`|\n]*--[^`|\n]*)", text, re.M
    ):
        for option in re.findall(r" (--[a-z-]+)", rest):
            known = option in usage(program, subcommand) or "meter:Meter" in rest
            assert known, f"{program} {subcommand} {option}"
