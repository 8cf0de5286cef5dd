/** Notifications. VS Code makes links in them clickable, `command:` ones too, so all pass here. */

import { window } from "vscode";

export function inert(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function tell(text: string, ...buttons: string[]): Thenable<string | undefined> {
  return window.showInformationMessage(inert(text), ...buttons);
}

export function warn(text: string, ...buttons: string[]): Thenable<string | undefined> {
  return window.showWarningMessage(inert(text), ...buttons);
}

/** Do what the user asked for, and say so if it fails. */
export async function attempt(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    void window.showErrorMessage(inert(`marline: ${reasonOf(error)}`));
  }
}
