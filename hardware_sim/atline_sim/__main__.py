import sys

from atline_sim.cli import main

sys.exit(main())
