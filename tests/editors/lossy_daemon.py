"""The real daemon behind a filter that drops messages, as an editor that quits would."""

from tests.support.programs import MARLINE

SCRIPT = f"""#!/bin/sh
[ -e "$0.mended" ] && exec {MARLINE} "$@"
sed -u /Undelivered/d | {MARLINE} "$@" | sed -uE '/turn.started|session_info_update|"injected"/d'
"""


class LossyDaemon:
    """It never gets a message with the word "Undelivered", and gives no sign of storing one."""

    def __init__(self, folder):
        self.path = folder / "lossy"
        self.path.write_text(SCRIPT)
        self.path.chmod(0o755)

    def mend(self):
        """From its next start, it loses nothing."""
        self.path.with_suffix(".mended").touch()
