"""Writes a result in another program's format."""

from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

from headcam.errors import HeadcamError
from headcam.files import StrPath, replacing, write_bytes, writing_to
from headcam.outputs.exports.boris import boris
from headcam.outputs.exports.coco import coco
from headcam.outputs.exports.csv import export_csv
from headcam.outputs.exports.cvat import cvat
from headcam.outputs.exports.datavyu import datavyu
from headcam.outputs.exports.elan import elan
from headcam.outputs.exports.mot import mot
from headcam.outputs.exports.via import via
from headcam.results.storage import Result, as_result

# Each one-file format's name in a folder, and what makes it.
OF_BOUTS: dict[str, tuple[str, Callable[[Result], bytes]]] = {
    "elan": ("bouts.eaf", elan),
    "datavyu": ("bouts.opf", datavyu),
    "boris": ("bouts.boris", boris),
}
OF_BOXES: dict[str, tuple[str, Callable[[Result], Iterable[bytes]]]] = {
    "cvat": ("cvat.xml", cvat),
    "coco": ("coco.json", coco),
    "via": ("via.csv", via),
}
FORMATS = [*OF_BOUTS, *OF_BOXES, "mot", "csv", "report"]
OWN_FILES = (
    "run.json",
    "summary.csv",
    "bouts.csv",
    "frames.parquet",
    "parts.parquet",
    "gaze.parquet",
)


def export(
    result: Result | StrPath,
    to: str,
    path: StrPath,
    *,
    pictures: bool = False,
    source: StrPath | None = None,
) -> list[Path]:
    """Gives the files that it wrote. `path` is a file, or a folder if it has no suffix.

    `pictures` puts some frames in a report; `source` is the recording, if it has moved.
    """
    result, path, to = as_result(result), Path(path), to.lower()
    if to not in FORMATS:
        raise HeadcamError(f"There is no format {to!r}. Choose from {', '.join(FORMATS)}.")
    if pictures and to != "report":
        raise HeadcamError("Only a report can hold pictures. Leave out --pictures.")
    if path.name in OWN_FILES and path.with_name("run.json").exists():
        raise HeadcamError(f"{path} is part of a result. Choose another name.")
    if to in OF_BOUTS and not result.findings.is_video:
        raise HeadcamError(f"Stills have no times, so no bouts for {to}. Choose coco, cvat or csv.")
    if to == "csv":
        return export_csv(result, path)
    if to in OF_BOXES:
        file = _file(path, OF_BOXES[to][0])
        with replacing(file) as unfinished, unfinished.open("wb") as opened:
            opened.writelines(OF_BOXES[to][1](result))
        return [file]
    if to == "mot":
        folder = path / "mot" if (path / "run.json").exists() else path
        contents = {folder / name: content for name, content in mot(result).items()}
    elif to == "report":
        from headcam.outputs.report import report_html

        html = report_html(result, pictures, source)
        contents = {
            _file(path, "report_with_pictures.html" if pictures else "report.html"): html.encode()
        }
    else:
        contents = {_file(path, OF_BOUTS[to][0]): OF_BOUTS[to][1](result)}
    kept = [_set_aside(file, content) for file, content in contents.items() if to in OF_BOUTS]
    for file, content in contents.items():
        write_bytes(file, content)
    return [*contents, *filter(None, kept)]


def _file(path: Path, usual_name: str) -> Path:
    if path.is_dir() or not path.suffix:
        return path / usual_name
    if path.is_file() and path.suffix.lower() != Path(usual_name).suffix:
        raise HeadcamError(
            f"{path} is another kind of file. End the name in {Path(usual_name).suffix}."
        )
    return path


def _set_aside(file: Path, content: bytes) -> Path | None:
    """An earlier file may hold someone's coding by now, so it is kept under another name."""
    with writing_to(file):
        if not file.is_file() or file.read_bytes() == content:
            return None
        names = (file.with_stem(f"{file.stem}.before-{number}") for number in count(1))
        backup = next(name for name in names if not name.exists())
        write_bytes(backup, file.read_bytes())
        return backup
