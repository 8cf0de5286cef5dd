/** The extension's commands. Those that start with `_` are private to lenses and code actions. */

import { homedir } from "node:os";
import type { Disposable, ExtensionContext, LogOutputChannel } from "vscode";
import { commands, ProcessExecution, Task, tasks, TaskScope, Uri, workspace } from "vscode";
import type { Chats } from "./chat/chats";
import type { Daemon } from "./daemon/daemon";
import { install } from "./daemon/install";
import { askForKey } from "./daemon/keys";
import { findProgram } from "./daemon/program";
import { signIn } from "./daemon/sign_in";
import type { CodePrompt } from "./editor/actions";
import { activeEditor, fileBlock, selectionBlock } from "./editor/context";
import type { Diffs } from "./editor/diffs";
import { fromLsp } from "./editor/documents";
import type { InlineEdits } from "./editor/inline";
import type { Review } from "./editor/review";
import { reportErrors } from "./notifications";
import type { Panel } from "./panel/panel";
import { pickOption, pickSession } from "./panel/pickers";
import type { Verdict } from "./protocol";

interface CommandTargets {
  daemon: Daemon;
  chats: Chats;
  review: Review;
  diffs: Diffs;
  inline: InlineEdits;
  panel: Panel;
  context: ExtensionContext;
  log: LogOutputChannel;
}

export function registerCommands(targets: CommandTargets): Disposable[] {
  const { daemon, chats, review, diffs, inline, panel, context, log } = targets;
  const all: Record<string, (argument: never) => unknown> = {
    "marline.openChat": () => panel.focus(),
    "marline.newChat": () => {
      chats.showNew();
      return panel.focus();
    },
    "marline.openSession": () => openSession(daemon, chats, panel),
    "marline.addToChat": (uri?: Uri) => addToChat(chats, panel, uri),
    "marline.stop": () => chats.active.turns.stop(),
    "marline.pickModel": () => pickOption(chats.active, "model"),
    "marline.pickMode": () => pickOption(chats.active, "mode"),
    "marline.pickEffort": () => pickOption(chats.active, "reasoning_effort"),
    "marline.editSelection": () => inline.start(),
    "marline.followUp": (sessionId?: string) => inline.followUp(sessionId),
    "marline.nextChange": () => review.step(1),
    "marline.previousChange": () => review.step(-1),
    "marline.keepChange": () => review.resolveHere("keep", "change"),
    "marline.keepFile": () => review.resolveHere("keep", "file"),
    "marline.keepTurn": () => review.resolveHere("keep", "turn"),
    "marline.rejectChange": () => review.resolveHere("reject", "change"),
    "marline.rejectFile": () => review.resolveHere("reject", "file"),
    "marline.rejectTurn": () => review.resolveHere("reject", "turn"),
    "marline.showChanges": (uri?: Uri) =>
      diffs.showChanges(uri instanceof Uri ? [uri] : review.uris()),
    "marline.undoTurn": async () => {
      await chats.undoLastTurn();
      await panel.reveal();
    },
    "marline.setKey": async () => {
      if (await askForKey(context.secrets)) daemon.restart();
    },
    "marline.signIn": async () => {
      if (await signIn(daemon)) chats.reopenFailed();
    },
    "marline.install": async () => {
      if (await install(context.globalStorageUri.fsPath, log)) daemon.restart();
    },
    "marline.setup": () => runSetup(chats),
    "marline.restart": () => daemon.restart(),
    "marline.showLog": () => log.show(true),
    "_marline.resolve": (verdict: Verdict) => review.resolve(verdict),
    "_marline.prompt": (given: CodePrompt) => promptAboutCode(chats, panel, given),
  };
  return Object.entries(all).map(([name, run]) =>
    commands.registerCommand(name, (argument: never) => reportErrors(() => run(argument))),
  );
}

async function openSession(daemon: Daemon, chats: Chats, panel: Panel): Promise<void> {
  const session = await pickSession(daemon, chats);
  if (!session) return;
  chats.showSession(session.sessionId, session.title ?? undefined);
  await panel.focus();
}

/** Attach the selection to the chat's input, or else the file on which the menu was opened. */
async function addToChat(chats: Chats, panel: Panel, given?: Uri): Promise<void> {
  const editor = activeEditor();
  const uri = given instanceof Uri ? given : editor?.document.uri;
  if (!uri) throw new Error("Open a file first.");
  const isSelected =
    editor?.document.uri.toString() === uri.toString() && !editor.selection.isEmpty;
  const block = isSelected ? selectionBlock(editor.document, editor.selection) : fileBlock(uri);
  chats.active.putInInput({ text: "", attachments: [block] });
  await panel.focus();
}

async function promptAboutCode(chats: Chats, panel: Panel, { prompt, uri, range }: CodePrompt) {
  const document = await workspace.openTextDocument(Uri.parse(uri));
  const chat = chats.active.turns.isBusy || chats.active.isInline ? chats.showNew() : chats.active;
  const attachments = [selectionBlock(document, fromLsp(range))];
  chat.turns.send({ text: prompt, attachments, about: { uri, range, isCodeAction: true } });
  await panel.reveal();
}

/** Run `marline setup` as a task, because a task's terminal stays open to show the result. */
async function runSetup(chats: Chats): Promise<void> {
  const how = new ProcessExecution(findProgram(), ["setup"], { cwd: homedir() });
  const task = new Task({ type: "process" }, TaskScope.Workspace, "setup", "marline", how);
  task.presentationOptions = { focus: true };
  const execution = await tasks.executeTask(task);
  const ending = tasks.onDidEndTask((event) => {
    if (event.execution !== execution) return;
    ending.dispose();
    chats.reopenFailed();
  });
}
