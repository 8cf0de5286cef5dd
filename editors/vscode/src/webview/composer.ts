import type { ContentBlock } from "../acp";
import {
  type ChatState,
  dollars,
  type Draft,
  type OptionId,
  type PanelState,
  percent,
  type Usage,
  usageText,
} from "../webview_protocol";
import { chip, IMAGE_TYPES, nameOf, readImage } from "./attachments";
import { Completion } from "./completion";
import { button, type Child, h, icon, iconButton, labelled, renderer } from "./dom";
import type { Send } from "./host";
import { isSubmit } from "./prompt";

type Extra = "editor" | "problems";
type ToolbarState = Pick<ChatState, "mode" | "model" | "effort" | "usage" | "isBusy"> & {
  isEmpty: boolean;
};

/**
 * The composer is the message input, with the attachments above it and the mode, model, effort and
 * context gauge below it.
 */
export class Composer {
  readonly input = h("textarea", { "aria-label": "Message", rows: "2" });
  readonly completion: Completion;
  readonly element: HTMLElement;
  private readonly chips = h("div.chips");
  private readonly toolbar = h("div.toolbar");
  private readonly refusal = h("div.refusal", { role: "alert" });
  private readonly chooser = h("input", {
    type: "file",
    accept: IMAGE_TYPES.join(),
    multiple: "",
    hidden: "",
  });
  private attachments: ContentBlock[] = [];
  /** The drafts that were last put at the start of the input. */
  private returned = "";
  /** The automatic attachments that the user has turned on or off, overriding the default. */
  private readonly overrides: Partial<Record<Extra, boolean>> = {};
  /** The attachments that the extension knows of. An image is too large to send with each key. */
  private reported = this.attachments;
  private state?: { chat: ChatState; panel: PanelState };

  constructor(
    private readonly send: Send,
    private readonly onSubmit: () => void,
  ) {
    const { input, chooser } = this;
    this.completion = new Completion(input, send);
    const above = [this.completion.element, this.refusal, this.chips];
    this.element = h("div.composer", {}, ...above, input, this.toolbar, chooser);
    input.addEventListener("keydown", (event) => this.handleKey(event));
    input.addEventListener("input", () => this.changed());
    input.addEventListener("paste", (event) => this.attachImages(event, event.clipboardData));
    this.element.addEventListener("drop", (event) => this.attachImages(event, event.dataTransfer));
    this.element.addEventListener("dragover", (event) => event.preventDefault());
    chooser.addEventListener("change", (event) => {
      this.attachImages(event, chooser);
      chooser.value = "";
    });
  }

  show(chat: ChatState, panel: PanelState): void {
    this.state = { chat, panel };
    this.completion.commands = chat.commands;
    this.completion.hasMentions = panel.hasMentions;
    const during = panel.steers
      ? "Enter steers, Alt+Enter queues"
      : "Enter queues, Alt+Enter steers";
    const hint = chat.isBusy ? `${during}, Esc stops` : "Ask marline. @ for files, / for commands";
    if (this.input.placeholder !== hint) this.input.placeholder = hint;
    this.draw();
  }

  /** Put a draft into the input, after earlier drafts and before what the user has typed since. */
  add({ text, attachments }: Draft): void {
    if (!text && !attachments.length) return;
    const { input } = this;
    const { selectionStart, selectionEnd, value } = input;
    if (text) {
      const isIntact = `${value}\n\n`.startsWith(`${this.returned}\n\n`);
      const earlier = isIntact ? this.returned : "";
      const typed = earlier ? value.slice(earlier.length + 2) : value;
      this.returned = [earlier, text].filter(Boolean).join("\n\n");
      input.value = [this.returned, typed].filter(Boolean).join("\n\n");
      const added = input.value.length - value.length;
      input.setSelectionRange(selectionStart + added, selectionEnd + added);
    }
    const all = [...this.attachments, ...attachments];
    this.attachments = [...new Map(all.map((block) => [JSON.stringify(block), block])).values()];
    this.changed();
  }

  private handleKey(event: KeyboardEvent): void {
    if (this.completion.handleKey(event)) event.stopPropagation();
    else if (isSubmit(event)) this.submit(event.altKey);
    else if (event.key === "Escape" && !event.isComposing) this.send({ type: "stop" });
    else return;
    event.preventDefault();
  }

  private attachImages(event: Event, source: DataTransfer | HTMLInputElement | null): void {
    const files = [...(source?.files ?? [])];
    if (!files.length) return;
    // A paste may have text beside its picture, and the browser then inserts that.
    const hasText = event instanceof ClipboardEvent && event.clipboardData?.getData("text/plain");
    if (!hasText) event.preventDefault();
    this.refusal.textContent = "";
    for (const file of files) {
      readImage(file).then(
        (image) => this.add({ text: "", attachments: [image] }),
        (error: unknown) => (this.refusal.textContent = (error as Error).message),
      );
    }
  }

  private get isEmpty(): boolean {
    return !this.input.value.trim() && !this.attachments.length;
  }

  private has(extra: Extra): boolean {
    return (
      this.overrides[extra] ?? (extra === "editor" && Boolean(this.state?.panel.attachesEditor))
    );
  }

  private submit(otherWay = false): void {
    if (this.isEmpty) return;
    this.send({
      type: "send",
      draft: { text: this.input.value.trim(), attachments: this.attachments },
      steer: this.state?.panel.steers !== otherWay,
      withEditor: this.has("editor"),
      withProblems: this.has("problems") && Boolean(this.state?.panel.editor?.problems),
    });
    this.input.value = this.refusal.textContent = "";
    this.attachments = [];
    this.overrides.problems = false;
    this.completion.refresh();
    this.changed();
    this.onSubmit();
  }

  private changed(): void {
    const { attachments } = this;
    const draft = { text: this.input.value, ...(attachments !== this.reported && { attachments }) };
    this.reported = attachments;
    this.send({ type: "input", draft });
    this.draw();
  }

  private draw(): void {
    if (!this.state) return;
    const { mode, model, effort, usage, isBusy } = this.state.chat;
    const extras = [this.has("editor"), this.has("problems")];
    this.showChips([this.state.panel.editor, extras, this.attachments.map(nameOf)]);
    this.showToolbar({ mode, model, effort, usage, isBusy, isEmpty: this.isEmpty });
  }

  private readonly showChips = renderer<unknown>(this.chips, () => {
    const { label, problems = 0 } = this.state?.panel.editor ?? {};
    const count = `${problems} problem${problems === 1 ? "" : "s"}`;
    return [
      label !== undefined && this.toggle("editor", "file", label),
      problems > 0 && this.toggle("problems", "warning", count),
      ...this.attachments.map((block, index) => {
        const remove = () => {
          this.attachments = this.attachments.toSpliced(index, 1);
          this.changed();
          this.input.focus();
        };
        return chip(block, iconButton("close", `Remove ${nameOf(block)}`, remove));
      }),
    ];
  });

  private toggle(extra: Extra, name: string, text: string): HTMLElement {
    const flip = () => {
      this.overrides[extra] = !this.has(extra);
      this.draw();
    };
    const mark = icon(this.has(extra) ? name : "add");
    const element = button("chip", flip, mark, h("span.grow", {}, text));
    element.ariaPressed = String(this.has(extra));
    return labelled(element, `Attach ${text}`);
  }

  private readonly showToolbar = renderer(this.toolbar, (state: ToolbarState) => {
    const { mode, model, effort, usage, isBusy, isEmpty } = state;
    const attach = iconButton("attach", "Attach an image", () => this.chooser.click());
    const stop = iconButton("debug-stop", "Stop", () => this.send({ type: "stop" }));
    const submit = iconButton("arrow-up", "Send", () => {
      this.submit();
      this.input.focus();
    });
    submit.disabled = isEmpty;
    const named = (text: string) => [h("span.grow", {}, text), icon("chevron-down")];
    const level = effort !== "Default" && h("span.grow", {}, effort);
    const pickers = [
      mode && this.picker("mode", `Mode: ${mode}`, named(mode)),
      model && this.picker("model", `Model: ${model}`, named(model.replace(/^.*\//, ""))),
      effort &&
        this.picker("reasoning_effort", `Reasoning effort: ${effort}`, [icon("lightbulb"), level]),
    ];
    const context = usage && gauge(usage, () => this.send({ type: "toggleUsage" }));
    return [
      h("div.row.choices", {}, attach, ...pickers),
      h("div.row.ends", {}, context, isBusy && stop, !(isBusy && isEmpty) && submit),
    ];
  });

  private picker(option: OptionId, label: string, face: Child[]): HTMLElement {
    const element = button(`flat ${option}`, () => this.send({ type: "pick", option }), ...face);
    return labelled(element, label);
  }
}

function gauge(usage: Usage, act: () => void): HTMLElement {
  const ring = h("span.ring");
  ring.style.setProperty("--used", percent(usage));
  const cost = usage.cost === undefined ? "" : ` · ${dollars(usage.cost)}`;
  const element = button(`flat gauge ${usage.status}`, act, ring, percent(usage) + cost);
  return labelled(element, usageText(usage));
}
