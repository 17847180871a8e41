"""Every command and its library call, from start to exit, on a small and a large input."""

import argparse
import json
import sys
from pathlib import Path

from common import HEADCAM, print_header, print_row
from scaling import clip_of, repeated
from speed import whole_process, write_test_video

import headcam
from headcam.results.tables import BOX_COLUMNS

LARGE_S = 60
# A command's arguments, and the library's call, with {video}, {result}, {labels} and {out}.
CALLS = {
    "analyze": ("{video} -o {out} --force", "analyze(video)"),
    "analyze, done before": ("{video} -o {out}", "analyze_all(video, out)"),
    "render": ("{result}", "render(h.load(result), out + '/overlay.mp4')"),
    "people": ("{result} --name 1=A", "edit_people(result, {1: 'B'}).save(result)"),
    "measure": ("{result} --facing 20", "measure(result, facing_deg=25).save(result)"),
    "combine": ("{result} -o {out}/all.csv", "combine(result)"),
    "export": (
        "{result} --to elan --to coco",
        "export(result, 'elan', out); h.export(result, 'coco', out)",
    ),
    "evaluate": ("{result} {labels}", "evaluate(result, labels)"),
}


def write_own_labels(result: Path, labels: Path) -> None:
    """Every frame's heads as the result has them, which cost as much to score as a person's."""
    loaded = headcam.load(result)
    heads = loaded.parts.filter(part="head").partition_by("frame", as_dict=True)
    entries = [
        {"file": file, "frame": frame, "width": width, "height": height}
        | {
            "heads": [{"box": box} for box in heads[frame,][BOX_COLUMNS].rows()]
            if (frame,) in heads
            else []
        }
        for file, frame, width, height in loaded.frames["source", "frame", "width", "height"].rows()
    ]
    labels.write_text(json.dumps(entries))


def timed(video: Path) -> dict[str, tuple[float, float]]:
    out = video.with_suffix("")
    places = {"video": video, "out": out, "result": out / video.stem, "labels": out / "labels.json"}
    names, rows = "; ".join(f"{name} = {str(path)!r}" for name, path in places.items()), {}
    for name, (arguments, call) in CALLS.items():
        if name == "evaluate":
            write_own_labels(places["result"], places["labels"])
        command = [
            HEADCAM,
            name.split(",")[0],
            *(word.format(**places) for word in arguments.split()),
        ]
        library = [sys.executable, "-c", f"import headcam as h; {names}; h.{call}"]
        rows[name] = whole_process(command)[0], whole_process(library)[0]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="real footage, to be repeated")
    parser.add_argument("work", type=Path, help="a folder for the videos")
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    write_test_video(arguments.source, work / "second.mp4", 1)
    small, large = (
        timed(work / "second.mp4"),
        timed(repeated(clip_of(arguments.source, work), LARGE_S)),
    )
    print_header(
        "Seconds", "Command, 1 s", "Library, 1 s", "Command, 1 minute", "Library, 1 minute"
    )
    print_row("`--help`", f"{whole_process([HEADCAM, '--help'])[0]:.2f}", None, None, None)
    for name in CALLS:
        print_row(name, *(f"{seconds:.1f}" for seconds in (*small[name], *large[name])))


if __name__ == "__main__":
    main()
