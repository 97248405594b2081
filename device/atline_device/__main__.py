import gc
import sys


def main() -> int:
    gc.disable()  # Importing makes no garbage, and looking for some takes a tenth of the start.
    from atline_device import cli

    gc.freeze()
    gc.enable()
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
