import sys

from atline_device.cli import main

sys.exit(main())
