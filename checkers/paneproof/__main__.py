"""`python -m paneproof`."""

from paneproof.cli import main

main()
