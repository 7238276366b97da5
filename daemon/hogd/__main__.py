"""Where the `hogd` command starts."""

import sys

from hogd.service.signals import block_signals


def main() -> None:
    if [word for word in sys.argv[1:] if not word.startswith("-")][:1] == ["run"]:
        block_signals()  # Before the imports, during which a reload would end the process.
    import hogd.cli.main

    hogd.cli.main.main()


if __name__ == "__main__":
    main()
