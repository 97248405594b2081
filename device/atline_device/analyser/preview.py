"""What an adjustment would change, worked out before it is applied."""

from atline_device.analyser import clock
from atline_device.control.replies import Moved, Preview, Rejudged
from atline_device.core.photometry import Photometry
from atline_device.core.product import Product
from atline_device.journal import Reader
from atline_shared import Reason, judge
from atline_shared.reasons import Code

RECENT = 50  # A judgement: that many results span a shift, and take only milliseconds to score.
OF_REPACKS: tuple[Code, ...] = ("repack_outlier", "repacks_disagree")


def preview(now: Product, then: Product, analysis: Photometry, journal: Reader) -> Preview:
    """How the last check and the last results would fare under `then`, in place of `now`."""
    check = [analysis.checks and analysis.checks.again(each) for each in (now, then)]
    moved = []
    if check[0] and check[1]:
        shown = check[0].shown
        moved = [
            Moved(name=n, now=shown[n], then=new)
            for n, new in check[1].shown.items()
            if shown.get(n, new) != new
        ]
    rejudged = []
    for entry in journal.latest(RECENT):
        line = entry.record()
        if entry.reading and (line["product"], entry.model, line["kind"]) == (
            now.name,
            now.model.digest,
            "sample",
        ):
            setup = journal.setup(entry.setup)
            reading = [entry.reading[at] for at in now.model.match(setup.channels, setup.unit)]
            # The mean reading cannot show what was wrong with the repacks behind it.
            kept = [Reason(code, "") for code in OF_REPACKS if code in line["codes"]]
            was, would = (judge(each.evaluate(reading), kept).verdict for each in (now, then))
            rejudged.append(Rejudged(seq=entry.seq, sample=entry.sample, now=was, then=would))
    return {
        "check_now": analysis.check_state(now, clock.now_ms()),
        "check_then": analysis.check_state(then, clock.now_ms()),
        "check_values": moved,
        "results": len(rejudged),
        "changed": [each for each in rejudged if each["now"] != each["then"]],
    }
