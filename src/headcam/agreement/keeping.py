"""Keeps agreement figures with the results that they are of."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from headcam.agreement.coding import TimeCoding
from headcam.agreement.evaluating import Evaluation
from headcam.files import printable, write_bytes
from headcam.outputs.prose import rules_behind_agreement
from headcam.outputs.report import report_html
from headcam.results.storage import AGREEMENT_KEY, RUN_FILE, Result


def keep(evaluation: Evaluation, result: Result, folder: Path) -> None:
    """Writes `run.json` and the report again, and no other file."""
    scores, of_bouts = evaluation.scores, isinstance(evaluation.coding, TimeCoding)
    stored = {
        "labels": printable(evaluation.coding.path.name),
        "recordings": len(evaluation.compared),
        "of_bouts": of_bouts,
        "rules": rules_behind_agreement(result.rules, of_bouts),
        "frames": scores.frames,
        "measures": [asdict(each) for each in scores.measures],
        "notes": [printable(note) for note in scores.notes],
    }
    result = replace(result, run=result.run | {AGREEMENT_KEY: stored})
    report = report_html(result).encode()
    write_bytes(folder / RUN_FILE, (json.dumps(result.run, indent=2) + "\n").encode())
    write_bytes(folder / "report.html", report)
