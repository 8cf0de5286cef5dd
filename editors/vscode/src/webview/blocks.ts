/** Parsing Markdown, and cutting a growing text where no later word can change what came before. */

import MarkdownIt, { type Token } from "markdown-it";

/** The most that is parsed and drawn in one step. */
export const STEP_CHARS = 3000;

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true, maxNesting: 30 });
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // `setup.py` is no address

export interface Cut {
  /** How much of the text is finished. */
  at: number;
  /** What the rest must start with to go on in the same code block or table. */
  reopen: string;
}

/** `references` collects link definitions from one piece for the next. */
export function parse(text: string, references: object = {}): Token[] {
  return parser.parse(text, { references } as never);
}

/** Before the last block; or within it, once it is too long to draw again for each word. */
export function findCut(text: string): Cut | undefined {
  const head = text.slice(0, STEP_CHARS);
  const lines = head.split("\n").slice(0, -1); // a line that is not whole may yet be anything
  const tokens = parse(lines.join("\n"));
  const before = (line: number) => lines.slice(0, line).join("\n").length + 1;
  const lastStart = (level: number) =>
    tokens.findLast((token) => token.level === level && token.map)?.map?.[0] ?? 0;
  if (lastStart(0) > 0) return { at: before(lastStart(0)), reopen: "" };
  if (text.length <= STEP_CHARS) return undefined;

  const [block] = tokens;
  const isOpen = block?.map?.[1] === lines.length;
  const wholeLines = before(lines.length);
  const lastWord =
    head.lastIndexOf(" ") > STEP_CHARS / 2 ? head.lastIndexOf(" ") : wholeCharacters(head);
  const at = wholeLines > STEP_CHARS / 2 ? wholeLines : lastWord;
  if (block?.type === "fence" && parse(head).length === 1) {
    const language = languageOf(block).slice(0, 40);
    // With its last line, the rest cannot be only the closing fence.
    const early = before(lines.length - 1);
    const fence = block.markup.slice(0, STEP_CHARS / 4);
    return { at: early > STEP_CHARS / 2 ? early : at, reopen: `${fence}${language}\n` };
  }
  if (block?.type === "table_open" && isOpen && before(2) < at / 2) {
    return { at, reopen: head.slice(0, before(2)) };
  }
  if (block?.type.endsWith("list_open") && lastStart(1) > 0) {
    return { at: before(lastStart(1)), reopen: "" };
  }
  return { at: block && (!isOpen || block.type === "fence") ? wholeLines : at, reopen: "" };
}

export function languageOf(fence: Token): string {
  return /^\s*([\w+#-]*)/.exec(fence.info)?.[1] ?? "";
}

function wholeCharacters(text: string): number {
  return /[\ud800-\udbff]$/.test(text) ? text.length - 1 : text.length;
}
