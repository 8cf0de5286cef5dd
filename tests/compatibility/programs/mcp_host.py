import asyncio
import os

from mcp import Client, StdioServerParameters


async def main():
    arguments = ["mcp", "--mode", "edit", "."]
    server = StdioServerParameters(command="marline", args=arguments, env=dict(os.environ))
    async with Client(server) as client:
        prompt = 'call write_file {"path": "a.txt", "content": "tide"}'
        first = await client.call_tool("delegate", {"prompt": prompt, "cwd": os.getcwd()})
        result = first.structured_content
        given = {"prompt": "Thanks.", "session_id": result["session_id"]}
        second = await client.call_tool("delegate", given)
    assert (result["text"], result["stop_reason"]) == ("Done.", "end_turn")
    [file] = result["changed_files"]
    assert (file["path"], file["operation"]) == ("a.txt", "create") and "+tide" in file["diff"]
    assert result["usage"]["input_tokens"] > 0
    assert second.structured_content["session_id"] == result["session_id"]


asyncio.run(main())
