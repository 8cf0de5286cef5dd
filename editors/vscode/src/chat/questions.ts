/** The permission questions that wait for the user. */

import type * as acp from "../acp";
import type { Question } from "../shown";
import { ToolCall } from "./calls";
import type { Transcript } from "./transcript";

interface Waiting {
  shown: Question;
  callId: string;
  diffs: acp.Diff[];
  resolve: (response: acp.RequestPermissionResponse) => void;
}

export const NO_ANSWER: acp.RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

let lastId = 0;

export class Questions {
  private waiting: Waiting[] = [];

  constructor(
    private readonly transcript: Transcript,
    private readonly changed: () => void,
  ) {}

  get first(): Waiting | undefined {
    return this.waiting[0];
  }

  ask({ toolCall, options }: acp.RequestPermissionRequest) {
    return new Promise<acp.RequestPermissionResponse>((resolve) => {
      const call = new ToolCall(toolCall);
      const shown = { id: ++lastId, call: call.shown(true), options };
      this.waiting.push({ shown, callId: toolCall.toolCallId, diffs: call.diffs, resolve });
      this.transcript.changeCall(toolCall.toolCallId, (own) => (own.isAsking = true));
      this.changed();
    });
  }

  answer(id: number, optionId: string, reason?: string): void {
    const _meta = reason?.trim() ? { marline: { reason: reason.trim() } } : undefined;
    this.settle((q) => q.shown.id === id, { outcome: { outcome: "selected", optionId }, _meta });
  }

  /** Those about one call, or else all. */
  drop(callId?: string): void {
    this.settle((question) => (callId ?? question.callId) === question.callId, NO_ANSWER);
  }

  private settle(fits: (question: Waiting) => boolean, response: acp.RequestPermissionResponse) {
    for (const question of this.waiting.filter(fits)) {
      this.transcript.changeCall(question.callId, (call) => (call.isAsking = false));
      question.resolve(response);
    }
    this.waiting = this.waiting.filter((question) => !fits(question));
    this.changed();
  }
}
