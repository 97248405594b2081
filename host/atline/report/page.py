"""Blocks of findings as one self-contained web page."""

import base64
import io
from collections.abc import Iterable
from itertools import groupby

import matplotlib
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from atline.report import COLOURS
from atline.report.blocks import Block, Plot
from atline.support.files import FilePath
from atline.support.outputs import replace_file
from atline.support.wording import Spell, spelled

STYLE = {
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#eeeeee",
    "font.size": 9,
    "legend.edgecolor": "#999999",
    "text.parse_math": False,  # A dollar sign in a sample's name is only that.
}


def _picture(plot: Plot) -> str:
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure((9.6 if plot.wide else 4.7, 3.3), dpi=150, layout="constrained")
        plot.draw(figure.add_subplot())
        image = io.BytesIO()
        figure.savefig(image, format="png", pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def write_report(path: FilePath, title: str, blocks: Iterable[Block], spell: Spell) -> None:
    pages = Environment(
        loader=PackageLoader("atline.report", "."),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda text: spelled(text, spell),
    )
    runs = [(kind.__name__, list(run)) for kind, run in groupby(blocks, type)]
    page = pages.get_template("page.html").render(title=title, runs=runs, picture=_picture)
    replace_file(path, page.encode(errors="replace"))
