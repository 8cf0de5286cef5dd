/** A session's conversation, built from its updates and handed to the webview in patches. */

import type * as acp from "../acp";
import type { Body, Draft, Item, Patch } from "../shown";
import { textOf, ToolCall } from "./calls";

export type Prompt = Extract<Item, { kind: "prompt" }> & { planBefore: acp.PlanEntry[] };
type Entry = (
  Exclude<Body, { kind: "call" | "prompt" }> | Prompt | { kind: "call"; call: ToolCall }
) & { parent?: number };

export class Transcript {
  plan: acp.PlanEntry[] = [];
  private readonly entries: Entry[] = [];
  /** Of calls and compactions by their id, and of a subagent's call by its session's id. */
  private readonly places = new Map<string, number>();
  private readonly subagents = new Set<string>();
  /** The message that each agent is writing. */
  private readonly writing = new Map<number | undefined, { id: unknown; at: number }>();
  /** What the webview lacks: the text that an entry has gained, or with null all of it. */
  private readonly unsent = new Map<number, string | null>();

  get length(): number {
    return this.entries.length;
  }

  get prompts(): Prompt[] {
    return this.entries.filter((entry) => entry.kind === "prompt");
  }

  get hasPatches(): boolean {
    return this.unsent.size > 0;
  }

  at(place: number): Entry | undefined {
    return this.entries[place];
  }

  hasSubagent(sessionId: string): boolean {
    return this.subagents.has(sessionId);
  }

  add(entry: Entry): number {
    this.unsent.set(this.length, null);
    return this.entries.push(entry) - 1;
  }

  addPrompt({ text, attachments }: Draft, turnId?: string): Prompt {
    const planBefore = this.plan;
    const prompt: Prompt = { kind: "prompt", text, attachments: [...attachments], planBefore };
    this.add(Object.assign(prompt, { turnId }));
    this.writing.clear();
    return prompt;
  }

  nameTurn(prompt: Prompt, turnId: string): void {
    prompt.turnId = turnId;
    const at = this.entries.lastIndexOf(prompt);
    if (at >= 0) this.unsent.set(at, null);
  }

  /** True if the update began a prompt. */
  apply(sessionId: string, update: acp.SessionUpdate): boolean {
    const parent = this.places.get(sessionId);
    switch (update.sessionUpdate) {
      case "user_message_chunk":
        return this.addToPrompt(update);
      case "agent_message_chunk":
      case "agent_thought_chunk":
        this.write(update, parent);
        break;
      case "session_message":
        this.add({ kind: "task", text: (update.content ?? []).map(textOf).join(""), parent });
        break;
      case "tool_call":
        this.writing.delete(parent);
        this.places.set(
          update.toolCallId,
          this.add({ kind: "call", call: new ToolCall(update), parent }),
        );
        break;
      case "tool_call_update":
        this.changeCall(update.toolCallId, (call, at) => {
          call.update(update);
          for (const content of update.content ?? []) {
            if (content.type === "session") this.places.set(content.sessionId, at);
          }
        });
        break;
      case "subagent_update":
        this.subagents.add(update.sessionId);
        break;
      case "compaction_update":
        this.markCompaction(update, parent);
        break;
      case "notice":
        this.add({ kind: "notice", severity: update.severity, text: update.title, parent });
        break;
      case "plan":
        this.plan = update.entries;
        break;
    }
    return false;
  }

  changeCall(id: string, change: (call: ToolCall, at: number) => void): void {
    const at = this.places.get(id) ?? -1;
    const entry = this.entries[at];
    if (entry?.kind !== "call") return;
    change(entry.call, at);
    this.unsent.set(at, null);
  }

  /** Take back a turn and all after it. */
  rewind(turnId: string): void {
    const prompt = this.prompts.find((entry) => entry.turnId === turnId);
    if (prompt) this.cut(this.entries.indexOf(prompt), prompt.planBefore);
  }

  /** Gives what was cut off. */
  cut(length: number, plan: acp.PlanEntry[]): Entry[] {
    this.plan = plan;
    this.writing.clear();
    for (const [id, at] of this.places) if (at >= length) this.places.delete(id);
    for (const at of this.unsent.keys()) if (at >= length) this.unsent.delete(at);
    return this.entries.splice(length);
  }

  /** For a webview that has nothing yet. */
  resendAll(): void {
    this.unsent.clear();
    for (const at of this.entries.keys()) this.unsent.set(at, null);
  }

  /** As many as can be made by that `performance.now()`. */
  takePatches(deadline: number): Patch[] {
    const patches: Patch[] = [];
    for (const [at, more] of this.unsent) {
      const entry = this.entries[at];
      this.unsent.delete(at);
      if (entry) patches.push(more === null ? { at, item: shown(entry) } : { at, more });
      if (performance.now() > deadline) break;
    }
    return patches;
  }

  private addToPrompt({ content, messageId }: acp.ContentChunk): boolean {
    const last = this.entries.at(-1);
    const goesOn = last?.kind === "prompt" && last.turnId === messageId;
    const prompt = goesOn ? last : this.addPrompt({ text: "", attachments: [] }, messageId ?? "");
    if (content.type === "text") prompt.text += (prompt.text && "\n") + content.text;
    else prompt.attachments.push(content);
    this.unsent.set(this.length - 1, null);
    return !goesOn;
  }

  private write(chunk: acp.ContentChunk & { sessionUpdate: string }, parent?: number): void {
    const kind = chunk.sessionUpdate === "agent_thought_chunk" ? "thought" : "answer";
    const text = textOf(chunk.content);
    const open = this.writing.get(parent);
    const entry = open?.id === chunk.messageId ? this.entries[open?.at ?? -1] : undefined;
    if (open && entry?.kind === kind) {
      entry.text += text;
      const unsent = this.unsent.get(open.at);
      if (unsent !== null) this.unsent.set(open.at, (unsent ?? "") + text);
    } else {
      this.writing.set(parent, { id: chunk.messageId, at: this.add({ kind, text, parent }) });
    }
  }

  private markCompaction(update: acp.CompactionUpdate, parent?: number): void {
    const text = (update.summary ?? []).map(textOf).join("");
    const at = this.places.get(update.compactionId) ?? this.length;
    this.places.set(update.compactionId, at);
    this.entries[at] = { kind: "compaction", status: update.status, text, parent };
    this.unsent.set(at, null);
  }
}

function shown(entry: Entry): Item {
  return entry.kind === "call" ? { ...entry, call: entry.call.shown() } : entry;
}
