"""Hands and heads in head-camera video, and whose they are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headcam.agreement.evaluating import evaluate
    from headcam.analysis import analyze
    from headcam.corpus.running import analyze_all
    from headcam.errors import HeadcamError
    from headcam.labelling.adapt import adapt
    from headcam.measures.combining import combine
    from headcam.measures.measuring import measure
    from headcam.outputs.exports.csv import export_csv
    from headcam.outputs.exports.writing import export
    from headcam.outputs.overlay import render
    from headcam.realtime.running import live
    from headcam.recording.inputs import Recording, find_recordings
    from headcam.results.naming import edit_people, list_people
    from headcam.results.scores import Scores
    from headcam.results.storage import Result, load
    from headcam.settings import Settings

__version__ = "0.4.0"
__all__ = [
    "HeadcamError",
    "Recording",
    "Result",
    "Scores",
    "Settings",
    "adapt",
    "analyze",
    "analyze_all",
    "combine",
    "edit_people",
    "evaluate",
    "export",
    "export_csv",
    "find_recordings",
    "list_people",
    "live",
    "load",
    "measure",
    "render",
]

# Loaded on first use, so that reading a result never waits for the networks' runtime.
_MODULES = {
    "agreement.evaluating": ["evaluate"],
    "analysis": ["analyze"],
    "corpus.running": ["analyze_all"],
    "errors": ["HeadcamError"],
    "labelling.adapt": ["adapt"],
    "measures.combining": ["combine"],
    "measures.measuring": ["measure"],
    "outputs.exports.csv": ["export_csv"],
    "outputs.exports.writing": ["export"],
    "outputs.overlay": ["render"],
    "realtime.running": ["live"],
    "recording.inputs": ["Recording", "find_recordings"],
    "results.naming": ["edit_people", "list_people"],
    "results.scores": ["Scores"],
    "results.storage": ["Result", "load"],
    "settings": ["Settings"],
}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("headcam.plots")
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"headcam.{module}"), name)
    raise AttributeError(f"module 'headcam' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
