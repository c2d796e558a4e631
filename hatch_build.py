"""Stamps a wheel with the commit that it was built from."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StampOrigin(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable" or not Path(self.root, ".git").exists():
            return
        changes = self._git("status", "--porcelain", "--", "bench", "kernels", "locks")
        origin = {"commit": self._git("rev-parse", "HEAD"), "modified": bool(changes)}
        self._folder = tempfile.TemporaryDirectory()
        stamp = Path(self._folder.name, "origin.json")
        stamp.write_text(json.dumps(origin if origin["commit"] else {}))
        build_data["force_include"][str(stamp)] = "bench/shipped/origin.json"

    def _git(self, *arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True, text=True)
        return done.stdout.strip() if done.returncode == 0 else ""
