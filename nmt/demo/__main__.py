"""`python -m nmt.demo DIRECTORY` writes the demo corpus and recipe."""

import argparse
from pathlib import Path

from nmt.demo import write_corpus
from nmt.errors import NmtError

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python -m nmt.demo", description="Write a synthetic corpus and its recipe.yaml."
    )
    parser.add_argument("output_directory", type=Path)
    try:
        write_corpus(parser.parse_args().output_directory)
    except (NmtError, OSError) as error:
        parser.exit(1, f"{error}\n")
