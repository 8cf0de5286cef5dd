"""What the daemons on stdio have in common."""

from marline.config.load import load_settings
from marline.config.settings import Limits
from marline.domain.errors import ConfigError


def frame_limits() -> tuple[int, int]:
    """The bytes and the depth of one message."""
    try:
        limits = load_settings(None).settings.limits
    except ConfigError:
        limits = Limits()  # opening a session reports it, where the user will see it
    return limits.message_bytes, limits.json_depth
