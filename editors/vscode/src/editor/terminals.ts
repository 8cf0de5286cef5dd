/** The text of the active terminal, which `@terminal` attaches. */

import { commands, env, type Terminal, window } from "vscode";
import type { ContentBlock } from "../acp";

const KEPT_CHARS = 20_000;

export async function terminalBlock(): Promise<ContentBlock> {
  if (!window.activeTerminal) throw new Error("@terminal needs an open terminal.");
  const text = (await terminalText(window.activeTerminal)).trim().slice(-KEPT_CHARS);
  if (!text) throw new Error("@terminal could not copy any text from the terminal.");
  return { type: "resource", resource: { uri: "terminal:output", text } };
}

/**
 * Select all of the terminal and read that. Shell integration would miss the commands that ran
 * before the extension started, and the shells that do not have it.
 */
async function terminalText(terminal: Terminal): Promise<string> {
  await commands.executeCommand("workbench.action.terminal.selectAll");
  try {
    return selectionOf(terminal) ?? (await copiedSelection());
  } finally {
    await commands.executeCommand("workbench.action.terminal.clearSelection");
  }
}

/** VS Code gives every extension this property, but its stable API does not promise it. */
function selectionOf(terminal: Terminal & { selection?: string }): string | undefined {
  try {
    return terminal.selection;
  } catch {
    return undefined;
  }
}

/** The clipboard's API knows only text, so this cannot put back a picture. */
async function copiedSelection(): Promise<string> {
  const before = await env.clipboard.readText();
  try {
    await env.clipboard.writeText(""); // Otherwise a failed copy would attach the user's own text.
    await commands.executeCommand("workbench.action.terminal.copySelection");
    return await env.clipboard.readText();
  } finally {
    await env.clipboard.writeText(before);
  }
}
