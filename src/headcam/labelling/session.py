"""Sets up a sitting at the labelling page: its frames, its file and its server."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from werkzeug.serving import BaseWSGIServer

from headcam.errors import HeadcamError
from headcam.files import alone_with
from headcam.labelling.gallery import Gallery, Source
from headcam.labelling.sampling import at_random, least_sure
from headcam.labelling.server import create_app
from headcam.labelling.sheet import Sheet
from headcam.local_page import listening
from headcam.measures.combining import each_result
from headcam.results.footage import recording_of

BLIND_FRAMES, CORRECTED_FRAMES, MAX_FRAMES = 100, 30, 5000


@contextmanager
def labelling(
    results: Sequence[Path],
    labels: Path,
    *,
    correct: bool = False,
    frames: int | None = None,
    seed: int | None = None,
    coder: str | None = None,
    port: int = 0,
    source: Path | None = None,
) -> Iterator[tuple[str, BaseWSGIServer, Sheet]]:
    """The page's address, its server, which is not serving yet, and what is being coded."""
    if frames is not None and not 1 <= frames <= MAX_FRAMES:
        raise HeadcamError(f"{frames} frames were asked for. Give from 1 to {MAX_FRAMES:,}.")
    if labels.is_dir():
        raise HeadcamError(f"{labels} is a folder. Name a file, such as {labels / 'blind.json'}.")
    recordings = _recordings(results, source)
    sources = [own for _, _, own in recordings]
    with alone_with(labels, waits=False), listening(port) as serve:
        sheet = Sheet(labels, sources, not correct, coder)
        count = frames or len(sheet.items) or (CORRECTED_FRAMES if correct else BLIND_FRAMES)
        _fill(sheet, sources, count, seed)
        with closing(Gallery(sheet.places)) as gallery:
            unfinished = (i for i, item in enumerate(sheet.items) if not item.is_finished)
            gallery.prepare(next(unfinished, 0))
            address, server = serve(partial(create_app, sheet, gallery, recordings))
            yield address, server, sheet


def _recordings(results: Sequence[Path], source: Path | None) -> list[tuple[str, Path, Source]]:
    """Each result's name, its folder and its pictures."""
    found: dict[str, tuple[str, Path, Source]] = {}
    for name, result, folder in each_result(results):
        assert folder
        fingerprint = result.run["input"]["fingerprint"]
        if fingerprint in found:
            raise HeadcamError(
                f"{found[fingerprint][1]} and {folder} are results of one recording. Name only one."
            )
        found[fingerprint] = name, folder, Source(result, recording_of(result, source))
    return list(found.values())


def _fill(sheet: Sheet, sources: Sequence[Source], count: int, seed: int | None) -> None:
    """Samples what the sheet lacks of `count` frames, and saves it."""
    results, is_growing = [each.result for each in sources], count > len(sheet.items)
    if sheet.is_blind:
        fingerprints = sorted(result.run["input"]["fingerprint"] for result in results)
        drawn_with = sheet.about.setdefault("seed", seed or 0)
        drawn_from = sheet.about.setdefault("sampled_from", fingerprints)
        if seed not in (None, drawn_with) or not isinstance(drawn_with, int) or drawn_with < 0:
            raise HeadcamError(
                f"{sheet.path} was drawn with seed {drawn_with}. Choose a new name with --out."
            )
        if is_growing and drawn_from != fingerprints:
            raise HeadcamError(
                f"{sheet.path} was drawn from other results, so more frames would make an uneven "
                "sample. Name the same results, or choose a new name with --out."
            )
        choices = at_random(results, count, drawn_with) if is_growing else []
    else:
        choices = least_sure(results, count) if is_growing else []
    sheet.add([(sources[number], row) for number, row in choices], count)
    if not sheet.items:
        raise HeadcamError("These results have no usable frame left to code. Choose others.")
    sheet.save()
