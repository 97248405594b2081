"""How often screening passes a sample that is on its limit, and how long it takes to decide."""

from tests.accuracy.common import print_header, print_row
from tests.device.screening import chance_to_pass_at_the_limit, fixed_seconds, trials

SAMPLES = 2000
MOST_SURE = 0.995  # So many samples cannot show a higher share.
# The background and the net limit, in counts a second; and how long the background was counted.
CASES = [(0.3, 0.3, 0), (0.3, 1, 600), (0.5, 5, 600), (20, 2, 0), (0, 1, 0)]


def main():
    heads = "Background", "Net limit", "Passed at the limit", "Passed at half"
    print_header("Screening", *heads, "Mean time there", "Ratio, as sure", "Ratio, 95% sure")
    for background, net, background_s in CASES:
        fixed_s = fixed_seconds(background, net, background_s)
        if background_s:
            passed = trials(background, net, 1, 2 * SAMPLES, background_s, 4 * fixed_s)[0]
        else:
            passed = chance_to_pass_at_the_limit(background, net, 10 * fixed_s)
        half, _, mean_s = trials(background, net, 0.5, SAMPLES, background_s)
        known = f"counted for {background_s} s" if background_s else "exact"
        shares = (f"{share:.1%}" for share in (passed, half))
        as_sure_s = fixed_seconds(background, net, background_s, min(half, MOST_SURE))
        times = f"{mean_s:.1f} s", f"{mean_s / as_sure_s:.2f}", f"{mean_s / fixed_s:.2f}"
        print_row(f"{background:g} /s, {known}", f"{net:g} /s", *shares, *times)
