import asyncio
from pathlib import Path

from marline_protocol import Marline, Question, RpcError, Session, Turn, spawn

WRITE = 'call write_file {"path": "a.txt", "content": "tide"}'


async def main():
    async with spawn() as marline:
        session = await marline.session(".", mode="ask")
        for is_allowed in (False, True):
            async for update in (turn := session.prompt(WRITE)):
                if isinstance(update, Question):
                    assert update.title and update.tool_call["kind"] == "edit"
                    update.allow() if is_allowed else update.reject("Not yet.")
                else:
                    assert update["sessionUpdate"]
            assert (turn.stop_reason, turn.text) == ("end_turn", "Done.")
            assert Path("a.txt").exists() == is_allowed
        assert (type(marline), type(session), type(turn)) == (Marline, Session, Turn)
        assert await session.steer("Too late.") is False
        await marline.request("session/close", {"sessionId": session.id})
        assert (await marline.session(".", resume=session.id)).id == session.id
        try:
            await marline.session(".", resume="nonsense")
        except RpcError as error:
            assert error.code == -32002 and error.message
        else:
            raise AssertionError


asyncio.run(main())
