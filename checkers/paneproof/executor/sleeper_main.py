"""Starts `sleeper` by itself, without the package.

Python compiles a script at every start, and never gives that memory back. A module is cached.
"""

import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.dirname(__file__))
    sys.exit(__import__("sleeper").main(sys.argv[1]))
