"""`/review`: a read-only subagent looks for faults in the working tree's changes."""

from functools import partial

from marline.agent.agent import AgentParts, Outcome
from marline.agent.next_reply import report_usage
from marline.agent.own_round import own_reply, run_own_calls
from marline.agent.tasks.tools import TaskTool
from marline.agent.user_turn import OwnRound
from marline.domain.errors import CompletionError, ErrorKind
from marline.domain.events import Notice, Reviewed, TextDelta
from marline.domain.messages import Resource
from marline.formats.text import first_few, quoted, well_formed
from marline.workspace.git.repository import GitError, Repository
from marline.workspace.git.working_changes import WorkingChanges, changes_since, starting_point

from .findings import findings_in

_MAX_DIFF_CHARS = 120_000
_LISTED_NAMES = 50
_TASK = (
    "Review {subject}, which are attached. Look for what they break: bugs, lost data, security "
    "holes, callers that no longer fit. Read the code around a change before you judge it, and "
    "leave out matters of taste. List the findings, worst first, each as `path:line` and then "
    "what is wrong and how to fix it. If you find nothing, say so."
)


async def prepare_review(agent: AgentParts, base: str) -> OwnRound | str:
    """Return the round that makes the review, or else the reason why there is none."""
    if not isinstance(task := agent.bridge.tools.get(TaskTool.name), TaskTool):
        return "There is no review: it takes a subagent, and `subagent_depth` is 0."
    assert agent.bridge.access
    policy = agent.bridge.access.policy()
    if not (repository := Repository.around(policy.roots.cwd)):
        return (
            "There is nothing to review: this folder is not in a git repository. "
            "`/diff` shows what this session changed."
        )
    # A character for each token of the window leaves about three quarters of it for the work.
    room = min(agent.context.window, _MAX_DIFF_CHARS)
    try:
        start = await starting_point(repository, base)
        changes = await changes_since(repository, start, policy.may_attach, room)
    except GitError as error:
        return well_formed(f"There is no review: {str(error).rstrip('.')}.")
    if not (changes.diffs or changes.without_diff):
        if changes.withheld:
            return f"There is nothing else to review. {_withheld(changes)}"
        if base:
            return f"There is nothing to review: nothing has changed since {quoted(base)}."
        return "There are no uncommitted changes. `/review BRANCH` reviews those since a branch."
    subject = f"the changes since {quoted(base)}" if base else "the uncommitted changes"
    return partial(_review, task.attaching(_attachment(changes)), subject, changes)


async def _review(
    task: TaskTool, subject: str, changes: WorkingChanges, agent: AgentParts
) -> Outcome:
    """The main history gets the call and the findings. Only the subagent gets the diff."""
    if changes.withheld:
        await agent.emit(Notice("warning", _withheld(changes)))
    if names := first_few(changes.without_diff, _LISTED_NAMES, quoted):
        text = f"Too large or binary, so the reviewer gets only their names: {names}."
        await agent.emit(Notice("warning", text))
    arguments = {
        "description": f"Review {subject}",
        "prompt": _TASK.format(subject=subject),
        "agent": "explore",
    }
    [result] = await run_own_calls(agent, (task.name, arguments), using=task)
    await report_usage(agent)
    if result.is_error:
        failure = "The review failed. " + result.text.partition("\n")[0]
        agent.history.add(own_reply(failure))
        raise CompletionError(ErrorKind.SERVER, failure)
    reply, findings = own_reply(result.text), result.full_text or result.text
    agent.history.add(reply)
    await agent.emit(TextDelta(reply.id, findings))
    assert agent.bridge.access
    workspace = agent.bridge.access.workspace
    found = findings_in(findings, (workspace.roots.cwd, workspace.project))
    await agent.emit(Reviewed(tuple(found)))
    return Outcome("end_turn", findings)


def _attachment(changes: WorkingChanges) -> Resource:
    name = "the diff, with each line's present number"
    return Resource("diff:", name, well_formed(changes.as_text()))


def _withheld(changes: WorkingChanges) -> str:
    names = first_few(changes.withheld, _LISTED_NAMES, quoted)
    return f"Not reviewed, since they may hold secrets or a rule denies them: {names}."
