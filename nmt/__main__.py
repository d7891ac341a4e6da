"""`python -m nmt` is the `nmt` command."""

from nmt.commands.app import main

if __name__ == "__main__":
    main()
