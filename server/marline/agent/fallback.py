"""Going on with another model when one stays overloaded."""

from collections.abc import Callable

from msgspec import Struct, structs

from marline.config.settings import Limits
from marline.context.context import Context
from marline.domain.capabilities import CanChat
from marline.domain.errors import CompletionError, ConfigError, ErrorKind
from marline.domain.events import Emit, Notice, Retrying
from marline.providers.model import Model

# With another model at hand, a long wait is the worse choice.
_RETRIES = 2
_WAIT_SECONDS = 10
_UNUSABLE = (ErrorKind.AUTH, ErrorKind.QUOTA, ErrorKind.MODEL_NOT_FOUND)


class Fallbacks(Struct):
    waiting: list[str | CanChat]
    find: Callable[[str | CanChat], Model]
    emit: Emit
    is_in_use: bool = False

    def patience(self, limits: Limits) -> Limits:
        if not self.waiting:
            return limits
        return structs.replace(
            limits,
            retries=min(limits.retries, _RETRIES),
            retry_wait_seconds=min(limits.retry_wait_seconds, _WAIT_SECONDS),
        )

    async def take_over(self, context: Context, error: CompletionError) -> bool:
        """True if the request should be made again, to the model that the context has by then."""
        cannot_serve = error.retryable or (self.is_in_use and error.kind in _UNUSABLE)
        if not (self.waiting and cannot_serve):
            return False
        await self.emit(Retrying(0, 0, str(error)))
        while self.waiting:
            try:
                model = self.find(self.waiting.pop(0))
            except ConfigError as unusable:
                await self.emit(Notice("warning", f"A fallback model was skipped: {unusable}"))
                continue
            if model.id != context.model.id or model.wire is not context.model.wire:
                await self.emit(Notice("warning", f"{model.id} takes over for this turn."))
                self.is_in_use = True
                context.use(model)
                break
        return True
