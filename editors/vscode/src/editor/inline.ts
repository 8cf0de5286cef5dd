/** Inline edit: one instruction about a selection, in a chat of its own that is not shown. */

import { basename } from "node:path";
import { type Disposable, ProgressLocation, window } from "vscode";
import type { Chat } from "../chat/chat";
import type { Chats } from "../chat/chats";
import { attempt, inert } from "../messages";
import { activeEditor, selectionBlock } from "./context";
import { toLsp } from "./documents";

const HOW = "Edit the attached part of the file in place, and change only what that needs.";

export class InlineEdits {
  /** Their chats close when their changes are reviewed, unless the user has looked at them. */
  private readonly unseen = new Map<Chat, { hadChanges: boolean }>();

  constructor(private readonly chats: Chats) {}

  register(): Disposable {
    return this.chats.onDidChange(() => this.closeReviewed());
  }

  /** Its result is plain to see in the buffer. */
  speaksForItself(chat: Chat): boolean {
    return this.unseen.has(chat) && chat.hunks.length > 0;
  }

  async start(): Promise<void> {
    const editor = activeEditor();
    if (!editor) throw new Error("Select some text in a file first.");
    const { document } = editor;
    const instruction = await window.showInputBox({
      title: `Edit the ${editor.selection.isEmpty ? "line" : "selection"} in ${basename(document.uri.path)}`,
      placeHolder: "What should change?",
      ignoreFocusOut: true,
    });
    if (!instruction?.trim()) return;
    const chat = this.chats.add();
    this.unseen.set(chat, { hadChanges: false });
    try {
      await chat.openSession();
      // The instruction is the permission, and the result is reviewed in the buffer.
      if (chat.option("mode").current !== "auto") await chat.setOption("mode", "edit");
    } catch (error) {
      await this.chats.close(chat);
      this.chats.active.putInInput({ text: instruction, attachments: [] });
      throw error;
    }
    const { selection } = editor;
    const range = selection.isEmpty ? document.lineAt(selection.active).range : selection;
    chat.turns.send({
      text: `${instruction.trim()}\n\n${HOW}`,
      attachments: [selectionBlock(document, range)],
      about: { uri: document.uri.toString(), range: toLsp(range) },
    });
    const title = inert(`marline: ${instruction}`);
    const location = ProgressLocation.Notification;
    await window.withProgress({ title, location, cancellable: true }, (_, token) => {
      token.onCancellationRequested(() => chat.turns.stop());
      return chat.turns.idle;
    });
  }

  private closeReviewed(): void {
    for (const [chat, state] of this.unseen) {
      state.hadChanges ||= chat.hunks.length > 0;
      const isReviewed =
        state.hadChanges && !chat.hunks.length && !chat.isOpening && !chat.turns.isBusy;
      if (chat === this.chats.active || !this.chats.all.includes(chat)) this.unseen.delete(chat);
      else if (isReviewed && this.unseen.delete(chat)) void attempt(() => this.chats.close(chat));
    }
  }
}
