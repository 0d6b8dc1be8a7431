"""`python -m rtflms` is the `rtflms` command."""

from .cli import main

if __name__ == "__main__":
    main()
