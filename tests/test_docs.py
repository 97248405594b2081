"""The manual's examples run, its options exist, and its links lead somewhere."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest

from tests.support import ROOT, TECATOR, run

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *DOCS]


def blocks(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in DOCS for language in ("sh", "python") if blocks(page, language)],
    ids=lambda value: getattr(value, "name", value),
)
def test_examples_run(tmp_path, page, language):
    shutil.copy(TECATOR, tmp_path)
    command = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with open(tmp_path / "output", "w") as output:
        process = subprocess.Popen(
            [*command, blocks(page, language)],
            cwd=tmp_path,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        status = process.wait()
    with suppress(ProcessLookupError):  # A failed example may have left its simulator running.
        os.killpg(process.pid, signal.SIGKILL)
    assert status == 0, (tmp_path / "output").read_text()


@cache
def usage(program, subcommand):
    done = run(program, subcommand, "--help")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
    for program, subcommand, rest in re.findall(
        r"(?:^|`)(atline[\w-]*) ([a-z][\w-]*)([^`|\n]*--[^`|\n]*)", text, re.M
    ):
        for option in re.findall(r" (--[a-z-]+)", rest):
            assert option in usage(program, subcommand), f"{program} {subcommand} {option}"
