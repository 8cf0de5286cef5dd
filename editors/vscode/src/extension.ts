/** Where the parts are put together. */

import {
  type ExtensionContext,
  type LogOutputChannel,
  type SecretStorage,
  window,
  workspace,
} from "vscode";
import { Chats } from "./chat/chats";
import { registerCommands } from "./commands";
import { Daemon } from "./daemon/daemon";
import { offerCodeActions } from "./editor/actions";
import { forwardDiagnostics } from "./editor/diagnostics";
import { Diffs } from "./editor/diffs";
import { shareDocuments } from "./editor/documents";
import { InlineEdits } from "./editor/inline";
import { markChanges } from "./editor/marks";
import { Review } from "./editor/review";
import { attempt } from "./messages";
import { carryOut } from "./panel/intents";
import { Panel } from "./panel/panel";
import { giveNotice, showStatus } from "./panel/status";

export interface Parts {
  daemon: Daemon;
  chats: Chats;
  review: Review;
  diffs: Diffs;
  inline: InlineEdits;
  panel: Panel;
  secrets: SecretStorage;
  log: LogOutputChannel;
}

let running: Daemon | undefined;

export function activate(context: ExtensionContext): void {
  const { secrets } = context;
  const log = window.createOutputChannel("marline", { log: true });
  const daemon = (running = new Daemon(secrets, log));
  const chats = new Chats(daemon, context.workspaceState);
  const review = new Review(daemon, chats);
  const diffs = new Diffs(review);
  const inline = new InlineEdits(chats);
  const panel = new Panel(context.extensionUri, chats, review);
  const parts = { daemon, chats, review, diffs, inline, panel, secrets, log };
  const restart = () => daemon.restart();

  context.subscriptions.push(
    log,
    ...shareDocuments(daemon),
    ...forwardDiagnostics(daemon),
    ...markChanges(review),
    ...registerCommands(parts),
    offerCodeActions(daemon),
    diffs.register(),
    inline.register(),
    panel.register(),
    showStatus(chats),
    giveNotice(daemon, chats, panel, inline),
    panel.onIntent(({ chat: key, intent }) => {
      const chat = chats.all.find((candidate) => candidate.key === key);
      if (chat) void attempt(() => carryOut(parts, chat, intent));
    }),
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeWorkspaceFolders(restart),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("marline.path")) restart();
    }),
  );
  restart();
  chats.openStored();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
