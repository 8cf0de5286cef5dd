"""A daemon whose messages are still on their way when the editor ends."""

from tests.support.programs import MARLINE

SCRIPT = f"""#!/bin/sh
[ -e "$0.mended" ] && exec {MARLINE} "$@"
sed -u /Undelivered/d | {MARLINE} "$@" | sed -uE '/turn.started|"injected"/d'
"""


class LossyDaemon:
    """It never gets a message with the word "Undelivered", and never confirms one that it gets."""

    def __init__(self, folder):
        self.path = folder / "lossy"
        self.path.write_text(SCRIPT)
        self.path.chmod(0o755)

    def mend(self):
        """From its next start, it loses nothing."""
        self.path.with_suffix(".mended").touch()
