import sys

from dalang.frontends.cli import main

sys.exit(main())
