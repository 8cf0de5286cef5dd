"""One model behind a Responses endpoint."""

from typing import ClassVar

from marline.domain.capabilities import ListedModel
from marline.domain.chat import ChatRequest
from marline.domain.text import Json

from ..adapter import Constrainer
from ..discovery import listed_models
from ..embedding import OpenAIEmbedder
from .request import build_body
from .stream import ItemReader


class Responses(Constrainer, OpenAIEmbedder):
    # Summaries need a verified organisation, and a model that does not reason refuses all three.
    optional_fields: ClassVar = {
        "reasoning.summary": "reasoning",
        "include": "include|encrypted",
        "prompt_cache_key": "prompt_cache_key",
    }
    image_types = ("image/jpeg", "image/png", "image/gif", "image/webp")
    _path = "responses"

    async def list_models(self) -> list[ListedModel]:
        return await listed_models(self._transport, "models")

    def _body(self, request: ChatRequest) -> Json:
        return build_body(request, self.model)

    def _reader(self) -> ItemReader:
        return ItemReader()
