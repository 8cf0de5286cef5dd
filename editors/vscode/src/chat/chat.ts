import { randomUUID } from "node:crypto";
import { ResponseError } from "vscode-jsonrpc/node";
import * as acp from "../acp";
import { type Daemon, folders } from "../daemon/daemon";
import { Unavailable } from "../daemon/program";
import { errorText } from "../notifications";
import type { Hunk, RewindRequest, Rewound, Task, TurnEnded, UsageHint } from "../protocol";
import type { Action, Draft, OptionId, Problem, Usage } from "../webview_protocol";
import { isRunning } from "../webview_protocol";
import { type Chosen, Options } from "./options";
import { Questions } from "./questions";
import { Transcript } from "./transcript";
import { TurnQueue, type Unstored } from "./turn_queue";

export interface ChatEvents {
  changed(): void;
  ended(chat: Chat, stopReason: string): void;
}

export interface SavedChat {
  key?: string;
  sessionId?: string;
  title?: string;
  isInline?: boolean;
  /** The options of a chat that has no stored session yet. */
  chosen?: Chosen;
  unsent?: Unstored[];
}

/**
 * A chat is one tab of the panel, with its session, transcript and permission questions. It loads
 * its session again whenever the daemon restarts.
 */
export class Chat {
  readonly key: string;
  readonly transcript = new Transcript();
  readonly questions: Questions;
  readonly turns: TurnQueue;
  /** Drafts that the panel has yet to put into the webview's input. */
  readonly drafts: Unstored[];
  readonly options: Options;
  readonly isInline: boolean;
  /** What the webview's input holds. */
  input: Draft = { text: "", attachments: [] };
  sessionId?: string;
  title?: string;
  problem?: Problem;
  usage?: Usage;
  usageReport?: string;
  /** How the check of the last turn went. */
  check?: TurnEnded["check"];
  commands: acp.AvailableCommand[] = [];
  hunks: Hunk[] = [];
  tasks: Task[] = [];
  isOpening = false;
  private opening?: Promise<boolean>;
  private closing?: Promise<void>;
  /** The transcript's length when a redo brought back turns that have not been loaded yet. */
  private redoneAt?: number;

  constructor(
    private readonly daemon: Daemon,
    private readonly events: ChatEvents,
    saved: SavedChat = {},
  ) {
    this.key = saved.key ?? randomUUID();
    this.sessionId = saved.sessionId;
    this.title = saved.title;
    this.isInline = Boolean(saved.isInline);
    this.options = new Options(saved.chosen);
    this.drafts = saved.unsent ?? [];
    this.questions = new Questions(this.transcript, this.changed);
    this.turns = new TurnQueue(this, daemon);
  }

  readonly changed = (): void => {
    this.events.changed();
  };

  finished(stopReason: string): void {
    this.events.ended(this, stopReason);
  }

  get isEmpty(): boolean {
    return !this.title && !this.turns.isBusy && !this.transcript.prompts.length;
  }

  get hasRunningTasks(): boolean {
    return this.tasks.some(isRunning);
  }

  /** All that the user has written or attached here, and that the daemon has not stored. */
  get unsent(): Unstored[] {
    const all: Unstored[] = [...this.drafts, ...this.turns.unstored, this.input];
    return all
      .filter(({ text, attachments }) => text.trim() || attachments.length)
      .map(({ id, text, attachments }) => ({ id, text, attachments }));
  }

  /** A session that has had no prompt is replaced by a new one with its options. */
  get saved(): SavedChat {
    const { key, sessionId, title, isInline, unsent } = this;
    const chosen = title ? undefined : this.options.chosen;
    const mayHavePrompt = Boolean(title) || unsent.some(({ id }) => id);
    return { key, isInline, unsent, title, chosen, ...(mayHavePrompt && { sessionId }) };
  }

  /** Open the session unless it is open. If that fails, return false and set `problem`. */
  open(): Promise<boolean> {
    return this.opening && !this.problem ? this.opening : this.reopen();
  }

  reopen(): Promise<boolean> {
    const earlier = this.opening;
    const opening = (async () => {
      await earlier;
      await this.closing;
      return this.load();
    })();
    this.problem = undefined;
    return (this.opening = opening);
  }

  /**
   * Reload the session after the daemon has stopped. `crash` says how the daemon died, and is
   * missing if the restart was requested.
   */
  async recover(crash?: string): Promise<void> {
    this.questions.cancelAll();
    const wasBusy = this.turns.isBusy;
    const reload = this.opening && this.reopen();
    await this.turns.recover(reload);
    if (!(await reload) || !(crash ?? wasBusy)) return;
    const isCut = wasBusy && this.transcript.prompts.length > 0;
    const text = crash
      ? `The daemon ended ${crash}, and was restarted.`
      : "The daemon was restarted.";
    this.note("warning", text, isCut ? [this.transcript.wayOn] : []);
  }

  async close(): Promise<void> {
    const earlier = this.opening;
    const closing = (async () => {
      this.turns.stop();
      await this.turns.idle;
      if ((await earlier) && this.sessionId) {
        await this.daemon.request("session/close", { sessionId: this.sessionId });
      }
    })();
    this.closing = closing.catch(() => undefined);
    await closing;
  }

  applyUpdate({ sessionId, update }: acp.SessionNotification): void {
    this.transcript.apply(sessionId, update);
    if (sessionId === this.sessionId) this.applyState(update);
    this.changed();
  }

  applyTurnEnded(ending: TurnEnded): void {
    this.check = ending.check;
    this.transcript.endTurn(ending, this.isOpening);
    this.changed();
  }

  applyRewound({ turnId, redo }: Rewound): void {
    if (redo) this.redoneAt = this.transcript.length;
    else this.transcript.rewind(turnId);
    this.changed();
  }

  /**
   * Reload the session if a redo brought back turns, because only a replay sends them. Entries that
   * were added after the redo are kept.
   */
  async reloadAfterRedo(): Promise<void> {
    if (this.redoneAt === undefined) return;
    const since = this.transcript.cut(this.redoneAt, []);
    this.redoneAt = undefined;
    await this.reopen();
    for (const entry of since) this.transcript.add(entry);
    this.changed();
  }

  /**
   * Go back to before a turn. If a new prompt follows, report only a rewind that left something.
   */
  async rewind(how: Omit<RewindRequest, "sessionId">, isResend = false): Promise<void> {
    this.turns.stop();
    await this.turns.idle;
    const sessionId = await this.openSession();
    const { text } = await this.daemon.request("_marline/rewind", { sessionId, ...how });
    if (!isResend) this.transcript.add({ kind: "report", text, actions: ["redo"] });
    else if (!text.startsWith("Undid")) {
      // The new prompt ends the chance to redo.
      this.transcript.add({ kind: "report", text: text.replace(/`\/redo`[^.]*\. ?/, "") });
    }
    this.changed();
  }

  async setOption(configId: OptionId, value: string): Promise<void> {
    await this.configure(await this.openSession(), configId, value);
    this.changed();
  }

  /** Ask for the report behind the gauge. Unlike `/context`, this does not wait for the turn. */
  async loadUsageReport(): Promise<void> {
    const sessionId = await this.openSession();
    this.usageReport = (await this.daemon.request("_marline/usage", { sessionId })).text;
    this.changed();
  }

  async showTask(number: number): Promise<void> {
    const sessionId = await this.openSession();
    const { text } = await this.daemon.request("_marline/tasks/show", { sessionId, number });
    this.transcript.add({ kind: "report", text });
    this.changed();
  }

  async stopTask(number: number): Promise<void> {
    const sessionId = await this.openSession();
    await this.daemon.request("_marline/tasks/stop", { sessionId, number });
  }

  async openSession(): Promise<string> {
    if ((await this.open()) && this.sessionId) return this.sessionId;
    throw this.problem ? new Unavailable(this.problem) : new Error("The session is not open.");
  }

  note(severity: "info" | "warning" | "error", text: string, actions: Action[] = []): void {
    this.transcript.add({ kind: "notice", severity, text, actions });
    this.changed();
  }

  putInInput({ text, attachments }: Draft): void {
    this.drafts.push({ text, attachments });
    this.changed();
  }

  /** Remove and return the drafts. If any was sent, they all wait until the session has loaded. */
  takeDrafts(): Draft[] {
    return this.drafts.some(({ id }) => id) ? [] : this.drafts.splice(0);
  }

  /** Drop the drafts that the transcript has. After a failed load it is empty, so none is lost. */
  private dropStoredDrafts(): void {
    for (const draft of this.drafts.splice(0)) {
      if (!(draft.id && this.transcript.findTurn(draft.id))) this.putInInput(draft);
    }
  }

  private async configure(sessionId: string, configId: string, value: string): Promise<void> {
    const params = { sessionId, configId, value };
    const { configOptions } = await this.daemon.request("session/set_config_option", params);
    this.options.update(configOptions);
  }

  private applyState(update: acp.SessionUpdate): void {
    if (update.sessionUpdate === "usage_update") {
      const { status } = update._meta?.marline as UsageHint;
      this.usage = { used: update.used, size: update.size, cost: update.cost?.amount, status };
    } else if (update.sessionUpdate === "config_option_update") {
      this.options.update(update.configOptions);
    } else if (update.sessionUpdate === "available_commands_update") {
      this.commands = update.availableCommands;
    } else if (update.sessionUpdate === "session_info_update") {
      this.title = update.title ?? this.title;
    }
  }

  private async load(): Promise<boolean> {
    this.isOpening = true;
    this.problem = undefined;
    this.hunks = [];
    this.tasks = [];
    this.changed();
    try {
      await this.daemon.ready();
      await this.loadOrCreate();
    } catch (error) {
      this.problem = problemOf(error);
    }
    this.isOpening = false;
    this.dropStoredDrafts();
    this.changed();
    return !this.problem;
  }

  private async loadOrCreate(): Promise<void> {
    const [cwd = "", ...additionalDirectories] = folders();
    const place = { cwd, additionalDirectories, mcpServers: [] };
    this.transcript.cut(0, []);
    try {
      const { sessionId } = this;
      const loaded =
        sessionId && (await this.daemon.request("session/load", { sessionId, ...place }));
      if (loaded) return this.options.reset(loaded.configOptions ?? []);
    } catch (error) {
      if (!(error instanceof ResponseError && error.code === acp.NOT_FOUND)) throw error;
      if (this.title)
        this.note("warning", `The session “${this.title}” is gone. This is a new one.`);
      this.title = this.usage = undefined;
    }
    const _meta = this.isInline ? { marline: { inline: true } } : undefined;
    const created = await this.daemon.request("session/new", { ...place, _meta });
    this.sessionId = created.sessionId;
    this.options.reset(created.configOptions ?? []);
    for (const [id, value = ""] of Object.entries(this.options.chosen)) {
      await this.configure(created.sessionId, id, value).catch((error: unknown) =>
        this.note("warning", errorText(error)),
      );
    }
  }
}

function problemOf(error: unknown): Problem {
  if (error instanceof Unavailable) return error.problem;
  const text = errorText(error);
  return error instanceof ResponseError && error.code === acp.AUTH_REQUIRED
    ? { title: "marline needs a model", text, actions: ["setKey", "signIn", "setup", "reopen"] }
    : { title: "The session did not open", text, actions: ["reopen", "showLog"] };
}
