"""Lets ``python -m tercet`` stand in for the ``tercet`` command."""

from tercet.cli.main import main

if __name__ == "__main__":
    main()
