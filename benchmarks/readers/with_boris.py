# /// script
# requires-python = ">=3.12,<3.14"
# dependencies = ["boris-behav-obs==9.15.0"]
# ///
"""Checks a BORIS project, and prints the name, start and stop of each state in milliseconds.

BORIS cannot be imported without libmpv, which is `libmpv2` on Debian.
"""

import json
import sys

import boris


def states(file: str) -> list[list]:
    # Some of its modules import others by their bare names.
    sys.path += boris.__path__
    from boris import config, project_functions

    _, is_converted, project, message = project_functions.open_project_json(file)
    if faults := project.get("error") or message or (is_converted and "BORIS had to convert it."):
        sys.exit(faults)
    if faults := project_functions.check_project_integrity(project, config.HHMMSS, file):
        sys.exit(faults)
    _, table = project_functions.project2dataframe(project)
    return [
        [what if who == config.NO_FOCAL_SUBJECT else f"{what} of {who}", 1000 * start, 1000 * stop]
        for what, who, start, stop in table[["Behavior", "Subject", "Start (s)", "Stop (s)"]].values
    ]


if __name__ == "__main__":
    print(json.dumps(states(sys.argv[1])))
