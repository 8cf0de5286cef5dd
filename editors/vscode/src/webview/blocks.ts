/** Parsing Markdown, and cutting a growing text where no later word can change what came before. */

import MarkdownIt, { type Token } from "markdown-it";

/** The most that is parsed and drawn in one step. */
const STEP_CHARS = 2000;
/** Many small blocks cost more to lay out than a long one, so fewer of them go into a step. */
export const PAGE_CHARS = 600;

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

/** Between blocks; or within one, once it is too long to draw again for each word. */
export function findCut(text: string): Cut | undefined {
  const head = text.slice(0, STEP_CHARS);
  const lines = head.split("\n").slice(0, -1); // a line that is not whole may yet be anything
  const tokens = parse(lines.join("\n"));
  const before = (line: number) => lines.slice(0, line).join("\n").length + 1;
  const starts = tokens.flatMap(({ level, map }) => (!level && map?.[0] ? before(map[0]) : []));
  const start = starts.find((at) => at >= PAGE_CHARS) ?? starts.at(-1);
  if (start) return { at: start, reopen: "" };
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
  const lastItem = tokens.findLast(({ level, type }) => level === 1 && type === "list_item_open");
  if (lastItem?.map?.[0]) return { at: before(lastItem.map[0]), reopen: "" };
  return { at: block && (!isOpen || block.type === "fence") ? wholeLines : at, reopen: "" };
}

export function languageOf(fence: Token): string {
  return /^\s*([\w+#-]*)/.exec(fence.info)?.[1] ?? "";
}

function wholeCharacters(text: string): number {
  return /[\ud800-\udbff]$/.test(text) ? text.length - 1 : text.length;
}
