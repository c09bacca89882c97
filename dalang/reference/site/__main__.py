"""Builds the site of the repository in this folder into `site/`."""

import subprocess
import sys
from pathlib import Path

from dalang.interp.binding.registry import REGISTRY
from dalang.reference.site.building import build_site

try:
    build_site(Path(), Path("site"), REGISTRY)
except subprocess.CalledProcessError as failure:  # Zensical has said why
    sys.exit(failure.returncode)
print("To read it: python3 -m http.server --bind 127.0.0.1 --directory site")
