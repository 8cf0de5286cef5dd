import { randomUUID } from "node:crypto";
import {
  commands,
  Disposable,
  EventEmitter,
  languages,
  Uri,
  type Webview,
  type WebviewView,
  window,
  workspace,
} from "vscode";
import type { Chat } from "../chat/chat";
import type { Chats } from "../chat/chats";
import type { Daemon } from "../daemon/daemon";
import { editorContext } from "../editor/context";
import type { Review } from "../editor/review";
import type { ChatState, FromWebview, Patch, ToWebview } from "../webview_protocol";

const VIEW = "marline.chat";
const BATCH_MS = 50;
const WORK_MS = 8;

/**
 * The panel is the extension's side of the chat webview. It serves the page, sends the chats' state
 * to it in small batches, and passes on what the user does there.
 */
export class Panel {
  private readonly intents = new EventEmitter<FromWebview>();
  readonly onIntent = this.intents.event;
  hasFocus = false;
  private view?: WebviewView;
  private isListening = false;
  private wantsFocus = false;
  private timer?: NodeJS.Timeout;
  /**
   * The transcript length last sent for each chat. A chat that is reloading keeps its old length,
   * so the webview keeps its rows and its scroll position.
   */
  private lengths = new WeakMap<Chat, number>();

  constructor(
    private readonly root: Uri,
    private readonly daemon: Daemon,
    private readonly chats: Chats,
    private readonly review: Review,
  ) {}

  register(): Disposable {
    const update = () => void (this.timer ??= setTimeout(() => this.flush(), BATCH_MS));
    const resolveWebviewView = (view: WebviewView) => this.attach(view);
    return Disposable.from(
      window.registerWebviewViewProvider(
        VIEW,
        { resolveWebviewView },
        { webviewOptions: { retainContextWhenHidden: true } },
      ),
      this.chats.onDidChange(update),
      window.onDidChangeActiveTextEditor(update),
      window.onDidChangeTextEditorSelection(update),
      languages.onDidChangeDiagnostics(update),
      workspace.onDidChangeConfiguration(update),
    );
  }

  shows(chat: Chat): boolean {
    return Boolean(this.view?.visible) && this.chats.active === chat;
  }

  async focus(): Promise<void> {
    await commands.executeCommand(`${VIEW}.focus`);
    this.wantsFocus = true;
    this.flush();
  }

  async show(chat: Chat): Promise<void> {
    this.chats.show(chat);
    await this.focus();
  }

  /** Show the panel without taking the focus. */
  async reveal(): Promise<void> {
    if (!this.view?.visible) await commands.executeCommand(`${VIEW}.open`, { preserveFocus: true });
  }

  post(message: ToWebview): void {
    void this.view?.webview.postMessage(message);
  }

  private attach(view: WebviewView): void {
    const { webview } = view;
    const dist = Uri.joinPath(this.root, "dist");
    this.view = view;
    this.isListening = false;
    webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [dist] };
    webview.onDidReceiveMessage((message: FromWebview) => {
      if (message.intent.type === "ready") this.sendEverything();
      else if (message.intent.type === "focus") this.hasFocus = message.intent.hasFocus;
      else this.intents.fire(message);
    });
    view.onDidChangeVisibility(() => this.flush());
    view.onDidDispose(() => {
      if (this.view === view) this.view = undefined;
    });
    webview.html = page(webview, dist);
  }

  private sendEverything(): void {
    this.isListening = true;
    this.lengths = new WeakMap();
    for (const chat of this.chats.all) {
      chat.transcript.resendAll();
      chat.drafts.unshift(chat.input);
      chat.input = { text: "", attachments: [] };
    }
    this.flush();
  }

  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const { view, chats } = this;
    if (!view) return;
    const value = chats.all.filter((chat) => chat.questions.first).length;
    if (value !== (view.badge?.value ?? 0)) view.badge = { value, tooltip: "Waiting for you" };
    if (!view.visible || !this.isListening) return;
    if (!chats.active.problem) void chats.active.open();
    const deadline = performance.now() + WORK_MS;
    const settled = chats.all.filter((chat) => !chat.isOpening);
    const patches: Record<string, Patch[]> = {};
    for (const chat of settled) {
      patches[chat.key] = chat.transcript.takePatches(deadline);
      this.lengths.set(chat, chat.transcript.length);
    }
    const settings = workspace.getConfiguration("marline");
    const state = {
      chats: chats.all.map((chat) => this.stateOf(chat)),
      active: chats.active.key,
      editor: editorContext(),
      hasMentions: Boolean(this.daemon.features.mentions),
      steers: settings.get("duringTurn") !== "queue",
      attachesEditor: settings.get("attachActiveFile") !== false,
    };
    this.post({ type: "state", state, patches });
    for (const chat of chats.all) {
      for (const draft of chat.takeDrafts()) this.post({ type: "draft", chat: chat.key, draft });
    }
    if (this.wantsFocus) this.post({ type: "focus" });
    this.wantsFocus = false;
    if (settled.some((chat) => chat.transcript.hasPatches)) {
      this.timer ??= setTimeout(() => this.flush());
    }
  }

  private stateOf(chat: Chat): ChatState {
    const { key, problem, usage, usageReport, commands, tasks, isOpening, turns, options } = chat;
    return {
      ...{ key, problem, usage, usageReport, commands, tasks, isOpening },
      title: chat.title ?? "New chat",
      isBusy: turns.isBusy,
      model: options.get("model").current,
      mode: options.nameOf("mode"),
      effort: options.nameOf("reasoning_effort"),
      plan: chat.transcript.plan,
      question: chat.questions.first?.question,
      waiting: turns.waiting.map(({ id, text, isSteering }) => ({ id, text, isSteering })),
      changes: this.review.filesOf(chat.hunks),
      length: this.lengths.get(chat) ?? 0,
    };
  }
}

/**
 * Return the webview's HTML. The script creates all elements through the DOM, so the content
 * security policy can forbid parsing any string as HTML.
 */
function page(webview: Webview, dist: Uri): string {
  const nonce = randomUUID();
  const address = (name: string) => webview.asWebviewUri(Uri.joinPath(dist, name)).toString();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    "font-src data:",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>marline</title>
<link rel="stylesheet" href="${address("webview.css")}">
</head>
<body><script nonce="${nonce}" src="${address("webview.js")}"></script></body>
</html>`;
}
