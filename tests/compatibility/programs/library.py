import asyncio
import json
from pathlib import Path

import marline
import marline.types
from marline import Agent, CanChat, CodeIndex, VectorIndex, classify_error, connect
from marline.types import Final, TextDelta, TextPiece, ToolCallFinished

NAMES = {
    marline: "Agent CodeIndex VectorIndex connect embedder classify_error Hook Deny Cancel "
    "Provider CanChat CanConstrainGeneration CanEmbed MarlineError ConfigError CompletionError "
    "ToolError PromptError",
    marline.types: "Result Stream AgentBuilder RequestBuilder Embedder CodePiece Totals ErrorKind "
    "Message UserMessage Reply ToolCall ToolResult Text Image Reasoning StreamEvent TextDelta "
    "ReasoningDelta ToolCallStarted ToolCallDelta ToolCallInput ToolCallRunning ToolCallOutput "
    "ToolCallFinished UsageChanged Retrying Notice CompactionFinished SubagentStarted "
    "SubagentFinished ChatRequest ToolSpec Receive TextPiece ReasoningPiece ToolStart ToolPiece "
    "Final Usage ListedModel",
}
# A history as a program saved it with `to_dict()`.
SAVED = """[
    {"type": "user", "parts": [{"type": "text", "text": "Rain?"}], "id": "aaaaaaaaa"},
    {"type": "reply", "model": "openai/scripted", "id": "bbbbbbbbb", "parts": [
        {"type": "tool_call", "id": "ccccccccc", "name": "weather", "arguments": "{}"}]},
    {"type": "tool_result", "id": "ccccccccc", "text": "Rain"}
]"""


def weather(city: str) -> str:
    """Today's weather."""
    return f"Rain in {city}"


class Own:
    async def chat(self, request, receive):
        await receive(TextPiece(request.messages[-1].text))
        return Final()

    async def embed_batch(self, texts):
        return [[float("ferry" in text), float("rain" in text)] for text in texts]


async def main():
    assert all(hasattr(module, name) for module, names in NAMES.items() for name in names.split())
    agent = Agent.builder("openai/scripted").instructions("Be brief.").tool(weather).build()
    result = await agent.chat('call weather {"city": "Oslo"}', json.loads(SAVED))
    assert (result.text, result.stop_reason) == ("Done.", "end_turn")
    assert result.messages[-2].text == "Rain in Oslo" and result.usage.input_tokens > 0
    assert result.tool_calls[0].parsed_arguments() == {"city": "Oslo"} and not result.tool_errors
    builder = (await agent.completion("Hello.", result.messages)).temperature(0).max_tokens(20)
    assert builder.build().temperature == 0 and (await builder.send()).text == "Done."

    coder = Agent("openai/scripted", instructions="Be brief.", workspace=".", mode="edit")
    async with coder.stream('call write_file {"path": "a.py", "content": "ferry = 6"}') as stream:
        kinds = {type(event) async for event in stream}
        assert (await stream.result()).text == stream.text == "Done."
    assert kinds >= {TextDelta, ToolCallFinished} and Path("a.py").exists()
    async with CodeIndex(".") as code:
        [piece] = await code.search("ferry", 1)
    assert (piece.path.name, piece.line, piece.last_line) == ("a.py", 1, 1)
    assert "ferry = 6" in piece.text

    notes = VectorIndex(Own(), ["The ferry leaves at six.", "It will rain."])
    assert "at six" in await Agent(Own(), dynamic_context=[(notes, 1)]).prompt("The ferry?")
    assert isinstance(provider := connect("openai/scripted"), CanChat)
    assert await provider.list_models()
    error = classify_error(400, {}, "prompt is too long: 9100 tokens > 8192 maximum")
    assert (error.kind, error.limit) == ("context_overflow", 8192)


asyncio.run(main())
