import asyncio

from pydantic import BaseModel

from marline import Agent, Cancel, Deny, Hook, PromptError
from marline.testing import ScriptedModel, call, think


class City(BaseModel):
    name: str


def weather(city: str) -> str:
    """Today's weather."""
    return f"Rain in {city}"


class Guard(Hook):
    async def on_prompt(self, text):
        return Cancel("Stopped.") if text == "Stop." else None

    async def on_tool_call(self, call, arguments):
        return Deny("Not there.") if arguments["city"] == "Bergen" else {"city": "Bodø"}

    async def on_tool_result(self, call, result):
        return f"{result.text}!"


async def main():
    calls = [think("Look."), call("weather", city="Oslo"), call("weather", city="Bergen")]
    model = ScriptedModel(calls, lambda request: request.instructions)
    agent = Agent(model, instructions="Be brief.", tools=[weather], hooks=[Guard()])
    assert await agent.prompt("Is it raining?") == "Be brief."
    changed, denied = model.requests[1].messages[-2:]
    assert changed.text.startswith("Rain in Bodø!") and "Not there." in denied.text
    assert [tool.name for tool in model.requests[0].tools] == ["weather"]
    try:
        await agent.prompt("Stop.")
    except PromptError as error:
        assert (error.reason, error.history) == ("cancelled", [])
    else:
        raise AssertionError
    assert await Agent(ScriptedModel('{"name": "Oslo"}')).extract("Oslo", City) == City(name="Oslo")


asyncio.run(main())
