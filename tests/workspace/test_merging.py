import pytest

from marline.config.settings import Settings
from marline.domain.errors import StoreError
from marline.runtime.background import Background
from marline.store.checkpoints import Checkpoints, FileState
from marline.workspace.copies.comparing import Difference
from marline.workspace.copies.merging import Incoming, merge_file
from marline.workspace.roots import Roots
from marline.workspace.workspace import open_workspace


@pytest.mark.anyio
@pytest.mark.parametrize("after", [b"new\n", b"\0binary"])
async def test_a_save_beside_a_failing_store_is_not_taken_for_the_merge(
    env, workspace, monkeypatch, after
):
    def save_and_fail(*_):
        file.write_text("old\n\n\ntyped\n")
        raise StoreError("The disk is full.")

    (file := workspace / "a").write_text("old\n")
    monkeypatch.setattr(Checkpoints, "add", save_and_fail)
    opened = open_workspace(
        Roots(workspace),
        Settings(),
        may_show=lambda *_: True,
        background=Background(None),
        record_id="session",
    )
    states = (FileState(data, file.stat().st_mode) for data in (b"old\n", after))
    why = await merge_file(opened, "call", Incoming(Difference("a", None, None), file, *states))
    await opened.close()
    assert why == "The disk is full."
