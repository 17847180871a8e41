"""What a reader must be told of a result: its warnings, and its methods."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from headcam import __version__
from headcam.measures.gaze import Target
from headcam.measures.rules import Rules
from headcam.measures.spans import Windows
from headcam.results.storage import AGREEMENT_KEY, Result

MAX_TIMES_LISTED = 5
MIN_JUDGED_SHARE = 0.7
CAUSES = {
    "excluded": "excluded by you",
    "gap": "in gaps between frames",
    "damaged": "in damaged frames",
    "cut_short": "missing from the file's end (check that it was copied in full)",
    "unreadable": "unreadable",
    "dark": "with the lens black or covered",
    "blank": "of one plain colour, as an eye tracker's filler is",
    "crowded": "too crowded to count, with 64 or more hands and heads",
}
REFERENCES = {
    "Lee": "Lee, S., Bambach, S., Crandall, D. J., Franchak, J. M., & Yu, C. (2014). This hand is "
    "my hand: A probabilistic approach to hand disambiguation in egocentric video. CVPR Workshops.",
    "Alletto": "Alletto, S., Serra, G., Calderara, S., & Cucchiara, R. (2014). Head pose "
    "estimation in first-person camera views. ICPR.",
    "Angelopoulos": "Angelopoulos, A. N., Bates, S., Fannjiang, C., Jordan, M. I., & Zrnic, T. "
    "(2023). Prediction-powered inference. Science.",
    "Oquab": "Oquab, M., et al. (2024). DINOv2: Learning robust visual features without "
    "supervision. Transactions on Machine Learning Research.",
    "Viola": "Viola, P., & Jones, M. (2001). Rapid object detection using a boosted cascade of "
    "simple features. CVPR.",
}


def warnings(result: Result) -> Iterator[str]:
    findings = result.findings
    coverage, unit = findings.coverage, "s" if findings.is_video else "stills"
    if not coverage.usable.total_s:
        yield "Nothing could be seen, so there are no measures."
    for cause, lost in coverage.lost.items():
        if lost.total_s:
            amount = f"{lost.total_s:,.{2 * findings.is_video}f} {unit}"
            yield f"Could not see {amount} {CAUSES[cause]}{_times(lost) * findings.is_video}."
    if (still := coverage.motionless & coverage.usable).total_s:
        yield (
            f"The camera did not move for {still.total_s:,.0f} s{_times(still)}. If it was off the "
            "head, exclude that with `headcam measure --exclude-motionless`."
        )
    for name, windows in list(findings.conditions.items())[1:]:
        if not (windows & coverage.usable).total_s:
            yield f"The condition {name!r} has no usable time."
    if "face" not in findings.measured:
        yield "No head has a pose, so faces and facing are not measured."
    heads = findings.parts.filter(part="head")
    together = np.bincount(heads["row"]).max(initial=0)
    if len(findings.names) > together and not any(findings.names.values()):
        yield (
            f"{len(findings.names)} people have numbers, but at most {together} are "
            "in view at once. "
            "Some may be one person: check the overlay, and merge them with `headcam people`."
        )
    if result.run["settings"].get("method") == "classic" and not result.run["settings"]["profile"]:
        yield (
            "The classic method's shipped skin colours seldom suit other footage. "
            "Run `headcam adapt`."
        )
    if AGREEMENT_KEY in result.run and not agreement_of(result):
        yield "The rules have changed since agreement was measured. Run `headcam evaluate` again."
    yield from _gaze_warnings(result)


def with_interval(estimate: dict[str, float] | None, form: str = "z.2f") -> str:
    if not estimate:
        return "-"
    return "{value:{0}} ({low:{0}}, {high:{0}})".format(form, **estimate)


def agreement_of(result: Result) -> dict[str, Any] | None:
    """What `evaluate` found, unless the rules have changed what it was about."""
    if not (stored := result.run.get(AGREEMENT_KEY)):
        return None
    rules = rules_behind_agreement(result.rules, bool(stored.get("of_bouts")))
    return dict(stored) if stored.get("rules") == rules else None


def rules_behind_agreement(rules: Rules, of_bouts: bool) -> str:
    joining = [rules.join_gap_s, rules.min_bout_s, rules.look_gap_s, rules.min_look_s]
    return rules.bearing_on_frames() + (str(list(map(float, joining))) if of_bouts else "")


def methods(result: Result) -> tuple[str, list[str]]:
    """A paragraph for a paper, and the works that it cites."""
    run, rules, findings = result.run, result.rules, result.findings
    settings, version = run["settings"], run.get("headcam_version", "of unknown version")
    detector = "neural networks built on DINOv2 (Oquab et al., 2024)"
    if settings.get("method") == "classic":
        detector = "skin colour and a face detector (Viola & Jones, 2001)"
    rate = f"{settings['rate_hz']:g} frames a second" if settings.get("rate_hz") else "every frame"
    lens = run.get("lens", {}).get("source", "assumed")
    sentences = [
        f"We analysed {rate if findings.is_video else 'each image'} with headcam {version}"
        + (
            f" and computed measures with version {__version__}." if version != __version__ else "."
        ),
        f"Hands and heads were detected by {detector}"
        + (
            f", adapted on {len(run['adapted_on'])} labelled frames,"
            if run.get("adapted_on")
            else ""
        )
        + " and assigned to the wearer or a partner by a probabilistic scene "
        "model (Lee et al., 2014).",
        "The horizontal field of view was "
        f"{'assumed to be ' * (lens == 'assumed')}{result.fov_deg:g}°.",
        "A partner counted as facing the wearer when their head pointed within "
        f"{rules.facing_deg:g}° "
        "of the camera.",
    ]
    usable_s, whole_s = findings.coverage.usable.total_s, findings.coverage.whole.total_s
    if findings.is_video:
        sentences += [
            "Head direction was followed over time by a hidden Markov model "
            "(Alletto et al., 2014).",
            f"Shares are of usable time ({usable_s:,.1f} of {whole_s:,.1f} s), with each frame "
            "weighted by its duration; gaps, damaged, black and blank frames"
            + " and excluded intervals" * bool(findings.coverage.lost["excluded"].total_s)
            + " were left out.",
            f"Bouts up to {rules.join_gap_s:g} s apart were joined, but not across unusable time"
            + (
                f", and those under {rules.min_bout_s:g} s were dropped."
                if rules.min_bout_s
                else "."
            ),
        ]
    else:
        sentences.append(f"Shares are of the usable images ({usable_s:,.0f} of {whole_s:,.0f}).")
    if result.gaze is not None:
        tracker = run.get("gaze", {}).get("tracker")
        sentences.append(
            f"Each valid gaze sample{f' ({tracker})' if tracker else ''}"
            + f", shifted by {rules.gaze_offset_s:g} s," * bool(rules.gaze_offset_s)
            + " was assigned to the smallest box that held it in the nearest frame, or else to the "
            f"nearest box within {rules.gaze_margin_deg:g}°. Looks up to {rules.look_gap_s:g} s "
            f"apart were joined, and those under {rules.min_look_s:g} s were dropped."
        )
    if agreement := agreement_of(result):
        sentences.append(
            f"Agreement with a coder was measured on {agreement['frames']:,} frames"
            + f" of {agreement['recordings']:,} recordings" * (agreement["recordings"] > 1)
            + ", with 95% intervals from a jackknife over whole stretches or recordings."
        )
        if any(each["corrected_share"] for each in agreement["measures"]):
            sentences.append(
                "Shares corrected for the model's errors came from that blind random sample, by "
                "prediction-powered inference (Angelopoulos et al., 2023)."
            )
    text = " ".join(sentences)
    return text, sorted(work for author, work in REFERENCES.items() if f"({author} " in text)


def _gaze_warnings(result: Result) -> Iterator[str]:
    findings, gaze = result.findings, result.gaze
    if gaze is None or not (usable_s := findings.coverage.usable.total_s):
        return
    first_s, last_s, whole = gaze["time_s"][0], gaze["time_s"][-1], findings.coverage.whole
    if not (Windows.covering([(first_s, last_s)]) & whole).total_s:
        yield (
            f"Gaze runs from {first_s:,.1f} to {last_s:,.1f} s, outside the video. "
            "Bring the clocks together with `headcam measure --gaze-offset`."
        )
    elif not findings.has_looks:
        yield (
            "With under 5 frames a second, gaze is judged only near them, and "
            "looks are not counted."
        )
    elif (share := findings.judged_gaze.total_s / usable_s) < MIN_JUDGED_SHARE:
        invalid = (gaze["target"] == Target.INVALID.value).sum() / gaze.height
        yield (
            f"Gaze could be judged in only {share:.0%} of usable time; "
            f"{invalid:.0%} of samples are invalid."
        )
    if last_s > whole.end_s[-1] + 5 > first_s and result.run["settings"].get("end_s") is None:
        yield (
            f"Gaze goes on for {last_s - whole.end_s[-1]:,.0f} s after the video. A "
            "part may be missing."
        )


def _times(windows: Windows) -> str:
    pairs = list(zip(windows.start_s, windows.end_s, strict=True))
    listed = ", ".join(f"{start:.1f} to {end:.1f} s" for start, end in pairs[:MAX_TIMES_LISTED])
    more = len(pairs) - MAX_TIMES_LISTED
    return f": {listed}{f' and {more:,} more' if more > 0 else ''}"
