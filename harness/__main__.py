"""The program's start."""

from harness.collector import collect_rarely


def main() -> None:
    collect_rarely()
    from harness import cli

    cli.main()


if __name__ == "__main__":
    main()
