"""Running the examples on a page of Markdown, and comparing what they print with what it shows.

| Fence | Meaning |
|---|---|
| `sh`, `python` | Run in page order, in one folder that starts with tecator.csv |
| `text`, straight after one of those | All that it prints, on stdout and stderr |
| `toml` | Must parse |
| `console` | Cannot run here, as it needs root, real hardware or a browser |

A block whose first line is a comment such as `# line1.toml` is also written to that file.

A page has one shell and one Python, so variables and background jobs last from block to block. A
command must succeed, unless its line ends in a comment such as `# exits with 1`.

In expected output, a line of `...` stands for any lines, and `...` within a line for any text.
Blank lines, spacing, times, hashes and the last digit of a decimal number may differ.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT, TECATOR

# Each reads the path of a block, runs it with its output in PATH.out, and answers with a line.
INTERPRETERS = {
    "sh": [
        "bash",
        "-ec",
        'exec 9<&0 </dev/null; while read -ru 9 b; do . "$b" >>"$b.out" 2>&1; echo; done',
    ],
    "python": [
        sys.executable,
        "-uc",
        """
import os, sys
answers, names = os.dup(1), {"__name__": "__main__"}
for path in map(str.strip, sys.stdin):
    output = os.open(path + ".out", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(output, 1), os.dup2(output, 2)
    exec(compile(open(path).read(), path, "exec"), names)
    os.write(answers, b"\\n")
""",
    ],
}
CHANGING = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*Z?)?|\b\d\d:\d\d:\d\d\b"  # dates and times
    r"|(?<![\w.])[0-9a-f]{12,64}\b|/dev/pts/\d+"  # hashes and terminals
)
DECIMAL = re.compile(r"-?\d+\.\d+")


class Block(NamedTuple):
    language: str
    text: str
    prints: str | None


def blocks(markdown):
    fence = r"^ *```([^\n]*)\n(.*?)^ *```\n(?:\s*^```text\n(.*?)^```\n)?"
    return [Block(*found.groups()) for found in re.finditer(fence, markdown, re.S | re.M)]


def _lines(text):
    plain = (CHANGING.sub("*", line) for line in text.splitlines())
    return [re.sub("─+", "─", "".join(line.split(" "))) for line in map(_spaced, plain) if line]


def _spaced(line):
    """Spaces will be dropped, so those between two numbers become a mark."""
    return re.sub(r"(?<=\d)\s+(?=-?\d)", "·", line.strip())


def _same_line(shown, printed):
    def pattern(part):
        return f"({DECIMAL.pattern})".join(map(re.escape, DECIMAL.split(part)))

    parts = shown.split("...")
    found = re.fullmatch(".*?".join(map(pattern, parts)), printed)
    numbers = [number for part in parts for number in DECIMAL.findall(part)]
    return bool(found) and all(
        abs(float(a) - float(b)) <= max(1.5 * 0.1 ** len(a.split(".")[1]), 1e-6 * abs(float(a)))
        for a, b in zip(numbers, found.groups(), strict=True)
    )


def agrees(shown, printed):
    """Whether the output on a page stands for what was printed."""
    lines, same = _lines(printed), cache(_same_line)
    reached = {0}
    for line in _lines(shown):
        if line == "...":
            reached = set(range(min(reached, default=len(lines) + 1), len(lines) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(lines) and same(line, lines[at])}
    return len(lines) in reached


@contextmanager
def _interpreter(language, folder):
    programs = [Path(sys.executable).parent, ROOT / ".tools" / "bin", os.environ["PATH"]]
    settings = {"PATH": os.pathsep.join(map(str, programs)), "COLUMNS": "100", "PYTHONUTF8": "1"}
    with subprocess.Popen(
        INTERPRETERS[language],
        cwd=folder,
        env=os.environ | settings,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):  # This also ends what an example left running.
                os.killpg(process.pid, signal.SIGKILL)


def run_examples(examples, scratch):
    """Run blocks in `scratch`/work, and fail at the first that fails or prints something else."""
    folder = scratch / "work"
    folder.mkdir(exist_ok=True)
    shutil.copy(TECATOR, folder)
    with ExitStack() as stack:
        started = cache(lambda language: stack.enter_context(_interpreter(language, folder)))
        for number, (language, text, prints) in enumerate(examples):
            if language == "toml":
                tomllib.loads(text)
            if named := re.match(r"# ([\w-]+\.\w+)\n", text):
                (folder / named[1]).write_text(text, "utf-8")
            if language not in INTERPRETERS:
                continue
            path, process = scratch / f"block{number}", started(language)
            expecting = r" && ended=0 || ended=$?; [ $ended = \1 ]"
            path.write_text(re.sub(r" +# exits with (\d).*", expecting, text), "utf-8")
            print(path, file=process.stdin, flush=True)
            finished = process.stdout.readline()
            printed = Path(f"{path}.out").read_text("utf-8")
            assert finished, f"This failed:\n{text}\n{printed}"
            assert prints is None or agrees(prints, printed), f"{text}\nprinted:\n{printed}"
