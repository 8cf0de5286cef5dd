/** The way back to the extension. */

import type { FromWebview, Intent } from "../shown";

export type Send = (intent: Intent) => void;
type Texts = Record<string, string | undefined>;

declare function acquireVsCodeApi(): {
  postMessage(message: FromWebview): void;
  getState(): Texts | undefined;
  setState(state: Texts): void;
};

const api = acquireVsCodeApi();

export function sender(chat: string): Send {
  return (intent) => api.postMessage({ chat, intent });
}

/** What is typed and not sent outlives a reload of the window. */
export function keptText(chat: string): string {
  return api.getState()?.[chat] ?? "";
}

export function keepText(chat: string, text: string): void {
  api.setState({ ...api.getState(), [chat]: text || undefined });
}
