"""The program's start."""

import gc


def main() -> None:
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    from harness import cli

    cli.main()


if __name__ == "__main__":
    main()
