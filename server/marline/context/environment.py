"""What the model is told of where it works."""

import sys
import time

from marline.domain.profile import Profile
from marline.workspace.roots import Roots


class Environment:
    name = "environment"
    budget = 500

    def __init__(self, roots: Roots) -> None:
        self._roots = roots

    def text(self, profile: Profile) -> str:
        lines = [f"Working folder: {self._roots.cwd} (paths may be relative to it)"]
        if profile.is_short:  # a small model would spell the folder out in every call
            lines = ["Paths are relative to the project's folder."]
        if others := self._roots.folders[1:]:
            lines.append(f"Other workspace folders: {', '.join(map(str, others))}")
        if not profile.is_short:
            lines.append(f"Platform: {sys.platform}. Date: {time.strftime('%Y-%m-%d')}.")
        return "\n".join(lines)
