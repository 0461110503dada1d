"""`python -m ros2_vistars` is the `vistars` command."""

import sys

from ros2_vistars.cli.main import main

sys.exit(main())
