"""What suits a model: the size of its prompt, its tools, how it edits, and the images it takes."""

from typing import Literal

from msgspec import Struct, structs

PromptSize = Literal["full", "short"]
ToolSet = Literal["full", "core"]
EditFormat = Literal["replace", "patch", "whole"]


class Profile(Struct, frozen=True):
    """The defaults suit a large model. Each field can be set in `[models."…"]`."""

    prompt_size: PromptSize = "full"
    tool_set: ToolSet = "full"
    edit_format: EditFormat = "replace"
    constrain_calls: bool = False  # whether its calls are held to a JSON schema
    image_pixels: int = 1568  # of an image's longer side; 0 for a model with no vision
    image_bytes: int = 3_750_000  # which is 5 MB in base64, the least that a provider allows

    @property
    def is_short(self) -> bool:
        return self.prompt_size == "short"

    @property
    def needs_guidance(self) -> bool:
        """Whether the model is shown the relevant files unasked, and without line numbers."""
        return self.is_short or self.constrain_calls or self.edit_format == "whole"

    def in_small_window(self) -> "Profile":
        """A small window has no room for the full prompt and tools, whatever the model."""
        return structs.replace(self, prompt_size="short", tool_set="core")
