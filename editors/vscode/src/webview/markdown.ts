/**
 * Markdown that grows. Finished blocks are drawn once. Tokens become elements one by one, so no text
 * of the model's is ever parsed as HTML.
 */

import type { Token } from "markdown-it";
import { findCut, languageOf, PAGE_CHARS, parse } from "./blocks";
import { codeBlock } from "./code";
import { button, h, iconButton } from "./dom";
import { afterPause, soon } from "./frames";
import type { Send } from "./host";

const TAGS = /^(p|h[1-6]|blockquote|[ou]l|li|em|strong|s|table|thead|tbody|tr|t[hd])$/;
const WEB = /^(https?:\/\/|mailto:)/i;
const FILE = /^((?:file:\/\/)?[^:#]+)(?:(?::|#L)(\d+).*)?$/;

export class Markdown {
  readonly element = h("div.markdown");
  private text = "";
  /** What is not finished, and its elements. */
  private rest = "";
  private tail: ChildNode[] = [];
  /** Blocks are kept in pages, and one that is full costs nothing while it is out of view. */
  private page?: { element: HTMLElement; chars: number };
  private isReopened = false;
  private references = {};

  constructor(private readonly send: Send) {}

  set(text: string): void {
    if (text === this.text) return;
    if (text.startsWith(this.text)) {
      this.rest += text.slice(this.text.length);
    } else {
      [this.rest, this.tail, this.page] = [text, [...this.element.childNodes], undefined];
      [this.isReopened, this.references] = [false, {}];
    }
    this.text = text;
    soon(this.step);
  }

  private readonly step = (): void => {
    this.rest = this.rest.replace(/\r\n|\r(?!$)/g, "\n").replace(/^\s*\n/, "");
    const cut = findCut(this.rest);
    const piece = this.rest.slice(0, cut?.at);
    const drawn = h("div");
    this.build(parse(piece, cut ? this.references : { ...this.references }), drawn);
    if (this.isReopened) drawn.firstElementChild?.classList.add("continued");
    if (cut?.reopen) drawn.lastElementChild?.classList.add("continues");
    for (const node of this.tail) node.remove();
    this.tail = cut ? [] : [...drawn.childNodes];
    this.page ??= { element: this.element.appendChild(h("div.page")), chars: 0 };
    this.page.element.append(...drawn.childNodes);
    if (!cut) return;
    this.rest = cut.reopen + this.rest.slice(cut.at);
    this.isReopened = Boolean(cut.reopen);
    if ((this.page.chars += cut.at) < PAGE_CHARS) return soon(this.step);
    this.page.element.classList.add("full");
    this.page = undefined;
    afterPause(this.step); // laying it out takes longer than building it
  };

  private build(tokens: Token[], root: HTMLElement): void {
    const open = [root];
    for (const token of tokens) {
      const parent = open.at(-1) ?? root;
      if (token.hidden) continue;
      if (token.nesting === 1) open.push(parent.appendChild(this.container(token)));
      else if (token.nesting === -1) open.pop();
      else if (token.type === "inline") this.build(token.children ?? [], parent);
      else parent.append(this.leaf(token));
    }
  }

  private container(token: Token): HTMLElement {
    if (token.type === "link_open") return this.link(String(token.attrGet("href")));
    const align = /right|center/.exec(String(token.attrGet("style")))?.[0];
    const start = token.attrGet("start")?.toString();
    return h(TAGS.test(token.tag) ? (token.tag as "p") : "span", { class: align, start });
  }

  private leaf(token: Token): Node | string {
    switch (token.type) {
      case "fence":
      case "code_block":
        return this.code(token.content, languageOf(token));
      case "code_inline":
        return h("code", {}, token.content);
      case "softbreak":
      case "hardbreak":
        return h("br");
      case "hr":
        return h("hr");
      case "image": {
        // To load it would tell its host whatever the model has put in its address.
        const link = this.link(String(token.attrGet("src")));
        link.append(`[image${token.content && `: ${token.content}`}]`);
        return link;
      }
      default:
        return token.content;
    }
  }

  /** To the web, or to a file. Any other, such as `command:`, is only its text. */
  private link(href: string): HTMLElement {
    if (WEB.test(href)) return h("a", { href, title: href });
    const [, path, line] = FILE.exec(href) ?? [];
    if (!path) return h("span");
    return button("link", () => {
      const name = path.startsWith("file:") ? path : decodeURIComponent(path);
      this.send({ type: "open", path: name, line: Number(line ?? 0) });
    });
  }

  private code(text: string, language: string): HTMLElement {
    const copy = iconButton("copy", "Copy the code", () => {
      const all = [...this.element.querySelectorAll(".code")];
      let [whole, at] = ["", all.indexOf(block)];
      do whole += all[at]?.textContent ?? "";
      while (all[++at]?.matches(".continued"));
      this.send({ type: "copy", text: whole.replace(/\n$/, "") });
    });
    const block = h("div.code", {}, codeBlock(text, language), copy);
    return block;
  }
}
