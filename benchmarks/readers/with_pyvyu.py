# /// script
# requires-python = ">=3.11"
# dependencies = ["pyvyu==0.3.6", "pandas"]
# ///
"""Prints the column, onset and offset of each cell in a Datavyu project."""

import json
import sys

from pyvyu import load_opf

if __name__ == "__main__":
    columns = load_opf(sys.argv[1]).columns
    cells = [[name, c.onset, c.offset] for name, column in columns.items() for c in column.cells]
    print(json.dumps(cells))
