"""Runs the `nmt` command from a source checkout: `python cli.py --help`."""

from nmt.commands.app import main

if __name__ == "__main__":
    main()
