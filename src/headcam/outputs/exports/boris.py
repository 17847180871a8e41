"""Bouts as a BORIS project with one observation."""

import json
from operator import itemgetter

from headcam.measures.states import STATES
from headcam.outputs.exports.common import CONDITION, first_video, frame_rate_hz, tiers
from headcam.results.storage import Result

NO_DATE = "1970-01-01T00:00:00"


def boris(result: Result) -> bytes:
    events, codes, subjects = [], dict[str, None](), dict[str, None]()
    for tier in tiers(result):
        is_condition = tier.what == CONDITION
        code = f"{CONDITION} {tier.value}" if is_condition else tier.what
        subject = tier.value if tier.person is not None and not is_condition else ""
        codes[code] = subjects[subject] = None
        # A state is a row where it starts and a row where it stops.
        events += [[ms / 1000, subject, code, "", ""] for span in tier.spans_ms for ms in span]
    video, steps = str(first_video(result)), result.findings.coverage.steps
    observation = {
        "type": "MEDIA",
        "date": NO_DATE,
        "description": "",
        "time offset": 0.0,
        "file": {str(player): [video] * (player == 1) for player in range(1, 9)},
        "media_info": {
            "length": {video: round(steps.end_s[-1], 3)},
            "fps": {video: round(frame_rate_hz(result), 2)},
            "hasVideo": {video: True},
            "hasAudio": {video: False},
            "offset": {"1": 0.0},
            "display": {video: "Nothing"},
        },
        "independent_variables": {},
        "visualize_spectrogram": False,
        "close_behaviors_between_videos": False,
        "events": sorted(events, key=itemgetter(0)),
    }
    unset = {"key": "", "category": "", "modifiers": {}, "excluded": "", "coding map": ""}
    project = {
        "project_format_version": "7.0",
        "project_name": result.name,
        "project_date": NO_DATE,
        "project_description": "Bouts found by headcam",
        "time_format": "hh:mm:ss",
        "behaviors_conf": {
            str(i): {
                "type": "State event",
                "code": code,
                "description": STATES[code].label if code in STATES else "",
            }
            | unset
            for i, code in enumerate(codes)
        },
        "subjects_conf": {
            str(i): {"key": "", "name": name, "description": ""}
            for i, name in enumerate(filter(None, subjects))
        },
        "observations": {result.name: observation},
        "behavioral_categories": [],
        "behavioral_categories_config": {},
        "independent_variables": {},
        "coding_map": {},
        "converters": {},
    }
    return json.dumps(project).encode("ascii")
