"""`python -m intsens`."""

import sys

from intsens.cli import main

if __name__ == "__main__":
    sys.exit(main())
