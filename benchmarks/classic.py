"""Both papers' tables on our data. Exits with 1 if the classic method misses a floor."""

import argparse
import sys
from pathlib import Path

import classic_hands as hands
import classic_pose as pose
from common import HEADCAM, print_header, print_row
from speed import LIBRARY_CALL, whole_process

import headcam
from headcam.training.heads.public import POINTING_HELD_OUT

MIN_HANDS_ACCURACY, MIN_POINTING_ACCURACY = 0.55, 0.55


def speeds(videos: dict[str, Path], work: Path) -> None:
    print_header("Frames per second, start to exit", "Command", "Library", "Peak memory, MB")
    for name, video in videos.items():
        command = [
            HEADCAM,
            "analyze",
            video,
            "--method",
            "classic",
            "--force",
            "-o",
            work / "timed",
        ]
        command_s, memory_mb = whole_process(command)
        library_s, _ = whole_process([sys.executable, "-c", LIBRARY_CALL, video, "classic"])
        frames = headcam.load(work / "timed" / video.stem).frames.height
        print_row(name, round(frames / command_s), round(frames / library_s), round(memory_mb))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, help="a folder to make videos in, for every table")
    parser.add_argument("--sets", type=Path, help="the larger sets, for BIWI")
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    if work:
        work.mkdir(parents=True, exist_ok=True)
        turning = pose.pointing_videos(data, work, POINTING_HELD_OUT)
        timed = {
            "480x270, two heads": turning[0],
            "720x480, the rendered lab": hands.lab_videos(work)[0],
            "1280x720, EgoHands cards": data / "clips/egohands_cards.avi",
        }
        speeds(timed, work)  # first, since a child's peak memory starts at its parent's
    sets = {"EgoHands stills": (hands.egohands_cases(data), False)}
    if work:
        sets["EgoHands cards video"] = [hands.cards_case(data)], False
        sets["Rendered lab videos"] = hands.lab_cases(work), True
    missed = []
    for name, found in hands.tables(sets, with_variants=bool(work)).items():
        best = max(hands.scored(found[baseline]).accuracy for baseline in hands.BASELINES)
        if hands.scored(found[hands.FULL]).accuracy <= max(best, MIN_HANDS_ACCURACY):
            missed.append(name)
    if pose.table_1(data) < MIN_POINTING_ACCURACY:
        missed.append("Pointing'04")
    if work:
        videos = {"Pointing'04 in motion": turning, "Rendered lab": hands.lab_videos(work)}
        if arguments.sets:
            videos["BIWI"] = pose.biwi_videos(data, arguments.sets, work)
        pose.table_2(data, videos)
    if missed:
        sys.exit(f"Below the floor: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
