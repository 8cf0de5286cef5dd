import { randomUUID } from "node:crypto";
import { ResponseError } from "vscode-jsonrpc/node";
import type { Range } from "vscode-languageserver-types";
import { AUTH_REQUIRED, type PromptRequest } from "../acp";
import type { Daemon } from "../daemon/daemon";
import { errorText } from "../notifications";
import type { Action, Draft } from "../webview_protocol";
import type { Questions } from "./questions";
import type { PromptEntry, Transcript } from "./transcript";

/** The members of a chat that its turn queue uses. */
interface QueueOwner {
  readonly sessionId?: string;
  readonly transcript: Transcript;
  readonly questions: Questions;
  open(): Promise<boolean>;
  reloadAfterRedo(): Promise<void>;
  note(severity: "info" | "error", text: string, actions?: Action[]): void;
  putInInput(draft: Draft): void;
  changed(): void;
  finished(stopReason: string): void;
}

export interface Message extends Draft {
  /** The code that the message is about. The daemon merges its edits with later typing there. */
  about?: { uri: string; range?: Range; isCodeAction?: boolean };
}

/** Text that the daemon is not known to have stored. With an id, it was sent and may be stored. */
export interface Unstored extends Draft {
  id?: string;
}

interface Pending extends Message {
  /** The daemon stores the message under this id, which also names the message's turn. */
  id: string;
  isSteering: boolean;
  isStored?: boolean;
}

const STOP_NOTES: Partial<Record<string, [string, ...Action[]]>> = {
  cancelled: ["Stopped."],
  max_tokens: ["The answer was cut off at the model's limit.", "continue"],
  max_turn_requests: ["Paused.", "continue"],
  refusal: ["Refused."],
};

/** The queue of a chat's messages. Each is either delivered or put back into the input. */
export class TurnQueue {
  waiting: Pending[] = [];
  isBusy = false;
  /** Settles when nothing runs or waits. */
  idle: Promise<void> = Promise.resolve();
  /** The stop reason of the last request, or "error". */
  lastStop?: string;
  /** The message of the request that is running, and its entry in the transcript. */
  private running?: { message: Pending; prompt: PromptEntry };
  /** Messages that were sent to a daemon that may have stopped. A reload shows if it had them. */
  private unconfirmed: Pending[] = [];
  private isSteerable = false;
  private stops = 0;

  constructor(
    private readonly chat: QueueOwner,
    private readonly daemon: Daemon,
  ) {}

  /** The messages that would be lost with the daemon, since it has not stored them. */
  get unstored(): Unstored[] {
    const running = this.running && !this.running.prompt.turnId ? [this.running.message] : [];
    const waiting = this.waiting.map((it) => (isQueued(it) ? { ...it, id: undefined } : it));
    return [...this.unconfirmed, ...running, ...waiting].filter((message) => !message.isStored);
  }

  send(given: Message, steer = false): void {
    const message = { ...given, id: randomUUID(), isSteering: steer && this.isSteerable };
    this.waiting.push(message);
    if (message.isSteering) void this.steer(message);
    else this.drain();
    this.chat.changed();
  }

  stop(): void {
    const { sessionId } = this.chat;
    this.stops++;
    this.isSteerable = false;
    this.returnToInput(isQueued); // The daemon stores the steering messages.
    if (sessionId && this.isBusy) this.daemon.notify("session/cancel", { sessionId });
    this.chat.questions.cancelAll();
  }

  /** Record a turn's start. A request's first turn is its prompt's, and the others are steering. */
  turnStarted(turnId: string): void {
    const prompt = this.running?.prompt;
    if (prompt && !prompt.turnId) this.chat.transcript.nameTurn(prompt, turnId);
    this.waiting = this.waiting.filter(({ id }) => id !== turnId);
    this.chat.changed();
  }

  /** Return the messages that a stopped daemon had not stored, which the reload reveals. */
  async recover(reload?: Promise<unknown>): Promise<void> {
    this.returnToInput(isQueued);
    const sent = this.waiting.splice(0);
    await this.awaitReload(reload, sent);
    for (const it of sent) if (!this.chat.transcript.findTurn(it.id)) this.chat.putInInput(it);
  }

  returnToInput(matches: (message: Pending) => boolean = () => true): void {
    for (const message of this.waiting.filter(matches)) this.chat.putInInput(message);
    this.waiting = this.waiting.filter((message) => !matches(message));
  }

  /** Wait for a reload. `sent` counts as unstored meanwhile, so it is saved if the window closes. */
  private async awaitReload(reload: Promise<unknown> | undefined, sent: Pending[]): Promise<void> {
    this.unconfirmed.push(...sent);
    await reload;
    this.unconfirmed = this.unconfirmed.filter((message) => !sent.includes(message));
  }

  private async steer(message: Pending): Promise<void> {
    const stops = this.stops;
    try {
      const { outcome } = await this.daemon.request("_session/steering", this.params(message));
      message.isStored = outcome === "injected";
      if (message.isStored) return this.chat.changed();
      message.isSteering = false;
      if (stops === this.stops) this.drain();
      else this.returnToInput((other) => other === message);
    } catch (error) {
      if (this.waiting.includes(message)) this.chat.note("error", errorText(error));
      this.returnToInput((other) => other === message);
    }
    this.chat.changed();
  }

  private drain(): void {
    if (!this.isBusy) this.idle = this.runAll();
  }

  private async runAll(): Promise<void> {
    this.isBusy = true;
    let stopReason: string | undefined;
    while (this.waiting.some(isQueued)) {
      if (!(await this.chat.open())) this.returnToInput();
      const next = this.waiting.find(isQueued);
      if (!next) break;
      this.waiting = this.waiting.filter((message) => message !== next);
      stopReason = await this.run(next);
      if (stopReason === "error") this.returnToInput(isQueued);
    }
    this.isBusy = false;
    this.lastStop = stopReason;
    this.chat.changed();
    if (stopReason) this.chat.finished(stopReason);
  }

  /** Send a prompt, and return ACP's stop reason for it, or else "error". */
  private async run(message: Pending): Promise<string> {
    const { chat } = this;
    const prompt = chat.transcript.addPrompt(message);
    this.running = { message, prompt };
    this.isSteerable = true;
    chat.changed();
    let stopReason = "error";
    let failure: unknown;
    try {
      ({ stopReason } = await this.deliver(message));
    } catch (error) {
      failure = error;
    }
    this.running = undefined;
    this.isSteerable = false;
    // If the daemon has died, only the reload shows whether it had the prompt.
    await this.awaitReload(chat.open(), prompt.turnId ? [] : [message]);
    const isStored = Boolean(prompt.turnId ?? chat.transcript.findTurn(message.id));
    if (!isStored && stopReason !== "end_turn") chat.putInInput(message);
    // A reload replaces the entry, and then the chat has already said what happened.
    if (chat.transcript.prompts.includes(prompt)) this.explain(stopReason, failure, isStored);
    await chat.reloadAfterRedo();
    return stopReason;
  }

  private deliver(message: Pending): Promise<{ stopReason: string }> {
    const { id, text, about } = message;
    if (!about) return this.daemon.request("session/prompt", this.params(message));
    return this.daemon.requestLsp("workspace/executeCommand", {
      command: "marline.prompt",
      arguments: [{ prompt: text, sessionId: this.chat.sessionId, messageId: id, ...about }],
    });
  }

  private params({ id, text, attachments }: Pending): PromptRequest {
    return {
      sessionId: this.chat.sessionId ?? "",
      prompt: text ? [{ type: "text", text }, ...attachments] : attachments,
      _meta: { marline: { messageId: id } },
    };
  }

  private explain(stopReason: string, error: unknown, isStored: boolean): void {
    const [text, ...actions] = STOP_NOTES[stopReason] ?? [];
    if (text) this.chat.note("info", text, actions);
    if (stopReason !== "error") return;
    const needsKey = error instanceof ResponseError && error.code === AUTH_REQUIRED;
    const fixes: Action[] = needsKey ? ["setKey", "signIn", "setup"] : [];
    if (isStored) fixes.push(this.chat.transcript.wayOn);
    this.chat.note("error", errorText(error), fixes);
  }
}

function isQueued(message: Pending): boolean {
  return !message.isSteering;
}
