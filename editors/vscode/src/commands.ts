/** The commands. Those that start with `_` serve lenses and code actions, and are not public. */

import { homedir } from "node:os";
import {
  commands,
  type Disposable,
  ProcessExecution,
  Task,
  tasks,
  TaskScope,
  Uri,
  workspace,
} from "vscode";
import { askForKey } from "./daemon/keys";
import { findProgram } from "./daemon/program";
import type { CodePrompt } from "./editor/actions";
import { activeEditor, fileBlock, selectionBlock } from "./editor/context";
import { fromLsp } from "./editor/documents";
import type { Parts } from "./extension";
import { attempt } from "./messages";
import { pickOption, pickSession } from "./panel/pickers";
import type { Verdict } from "./protocol";

export function registerCommands(parts: Parts): Disposable[] {
  const { chats, panel, review, daemon } = parts;
  const all: Record<string, (argument: never) => unknown> = {
    "marline.openChat": () => panel.focus(),
    "marline.newChat": () => {
      chats.showNew();
      return panel.focus();
    },
    "marline.openSession": () => openSession(parts),
    "marline.addToChat": (uri?: Uri) => addToChat(parts, uri),
    "marline.stop": () => chats.active.turns.stop(),
    "marline.pickModel": () => pickOption(chats.active, "model"),
    "marline.pickMode": () => pickOption(chats.active, "mode"),
    "marline.editSelection": () => parts.inline.start(),
    "marline.nextChange": () => review.step(1),
    "marline.previousChange": () => review.step(-1),
    "marline.keepChange": () => review.resolveHere("keep", "change"),
    "marline.keepFile": () => review.resolveHere("keep", "file"),
    "marline.keepTurn": () => review.resolveHere("keep", "turn"),
    "marline.rejectChange": () => review.resolveHere("reject", "change"),
    "marline.rejectFile": () => review.resolveHere("reject", "file"),
    "marline.rejectTurn": () => review.resolveHere("reject", "turn"),
    "marline.showChanges": (uri?: Uri) => showChanges(parts, uri),
    "marline.undoTurn": () => undoTurn(parts),
    "marline.setKey": async () => {
      if (await askForKey(parts.secrets)) daemon.restart();
    },
    "marline.setup": () => runSetup(parts),
    "marline.restart": () => daemon.restart(),
    "marline.showLog": () => parts.log.show(true),
    "_marline.resolve": (verdict: Verdict) => review.resolve(verdict),
    "_marline.prompt": (given: CodePrompt) => promptAboutCode(parts, given),
  };
  return Object.entries(all).map(([name, run]) =>
    commands.registerCommand(name, (argument: never) => attempt(() => run(argument))),
  );
}

async function openSession({ daemon, chats, panel }: Parts): Promise<void> {
  const session = await pickSession(daemon, chats);
  if (!session) return;
  chats.showSession(session.sessionId, session.title ?? undefined);
  await panel.focus();
}

/** The selection, or the file that a menu was opened on. */
async function addToChat({ chats, panel }: Parts, given?: Uri): Promise<void> {
  const editor = activeEditor();
  const uri = given instanceof Uri ? given : editor?.document.uri;
  if (!uri) throw new Error("Open a file first.");
  const isSelected =
    editor?.document.uri.toString() === uri.toString() && !editor.selection.isEmpty;
  const block = isSelected ? selectionBlock(editor.document, editor.selection) : fileBlock(uri);
  chats.active.putInInput({ text: "", attachments: [block] });
  await panel.focus();
}

function showChanges({ chats, review, diffs }: Parts, uri?: Uri): Promise<void> {
  if (uri instanceof Uri) return diffs.showChanges([uri]);
  const uris = new Set(chats.all.flatMap((chat) => review.filesOf(chat).map((file) => file.uri)));
  return diffs.showChanges([...uris].map((text) => Uri.parse(text)));
}

async function undoTurn({ chats, panel }: Parts): Promise<void> {
  const chat = chats.latest;
  chats.show(chat); // its report names what could not be taken back
  await chat.rewind({ files: true, conversation: true });
  await panel.reveal();
}

async function promptAboutCode({ chats, panel }: Parts, { prompt, uri, range }: CodePrompt) {
  const document = await workspace.openTextDocument(Uri.parse(uri));
  const chat = chats.active.turns.isBusy ? chats.showNew() : chats.active;
  const attachments = [selectionBlock(document, fromLsp(range))];
  chat.turns.send({ text: prompt, attachments, about: { uri, range } });
  await panel.reveal();
}

/** As a task, whose terminal stays open to show how it went. */
async function runSetup({ chats }: Parts): Promise<void> {
  const how = new ProcessExecution(findProgram(), ["setup"], { cwd: homedir() });
  const task = new Task({ type: "process" }, TaskScope.Workspace, "setup", "marline", how);
  task.presentationOptions = { focus: true };
  const execution = await tasks.executeTask(task);
  const ending = tasks.onDidEndTask((event) => {
    if (event.execution !== execution) return;
    ending.dispose();
    for (const chat of chats.all) if (chat.problem) void chat.reopen();
  });
}
