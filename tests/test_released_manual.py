"""Every example in the manual of 0.1.0 still works as written, but for stand-in names."""

import hashlib
import re
import shutil
import socket
from contextlib import ExitStack

import pytest

from tests.examples import Block, blocks, run_examples
from tests.support import FIXTURES, tool

MANUAL = (FIXTURES / "released" / "manual-0.1.0.md").read_text("utf-8")
SECTIONS = dict(section.split("\n", 1) for section in MANUAL.split("\n## ")[1:])
EXAMPLES_SHA256 = "51925443d948141952ae2d2349e12dd0e9232d1f98c15770109bb8a08b1fa846"
# Nothing may reach a real port or host, or a path outside the test's folder.
STAND_INS = {
    "/dev/ttyUSB0": "port",
    "/dev/serial0": "port",
    "/tmp/head": "head",
    "broker.example": "127.0.0.1:1883",
}
TCP_PORTS = ("1883", "5020", "8750")
HELPERS = """
soon() { for _ in $(seq 300); do "$@" && return; sleep 0.1; done; false; }
simulate() { atline-sim "$@" --speed 0 --link port > /dev/null & soon test -e port; }
has_results() { atline-device export --data "$1" | grep -q ,pass,; }
"""


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [str(server.getsockname()[1]) for server in servers]


def runnable(block):
    kind, _, name = block.language.partition(" ")
    if kind == "background":
        return Block("sh", f"{{\n{block.text}}} &\n", None)
    if kind == "toml":
        return Block("toml", f"# {name}\n{block.text}", None)
    in_python = kind == "python" or block.text.startswith("# python")
    return block._replace(language="python" if in_python else "sh")


def test_the_examples_are_unchanged():
    examples = "".join(block.text for block in blocks(MANUAL) if block.language != "setup")
    assert hashlib.sha256(examples.encode()).hexdigest() == EXAMPLES_SHA256


@pytest.mark.parametrize("title", SECTIONS)
def test_an_example_of_the_release_works(tmp_path, title):
    text, ports = SECTIONS[title], dict(zip(TCP_PORTS, free_ports(len(TCP_PORTS)), strict=True))
    for name, stand_in in STAND_INS.items():
        text = text.replace(name, stand_in)
    text = re.sub(rf"\b({'|'.join(ports)})\b", lambda found: ports[found[0]], text)
    for program in {"mosquitto", "mbpoll"}.intersection(text.split()):
        tool(program)
    shutil.copytree(FIXTURES / "released" / "0.1.0", tmp_path / "work")
    run_examples([Block("sh", HELPERS, None), *map(runnable, blocks(text))], tmp_path)
