/**
 * Open documents, over LSP. vscode-languageclient would hold changes back until the typing pauses,
 * and until then every edit of the agent's would be for an old version.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { Range, type TextDocument, Uri, workspace, WorkspaceEdit } from "vscode";
import type * as lsp from "vscode-languageserver-types";
import type { Daemon } from "../daemon/daemon";

export const SCHEMES = ["file", "untitled"];
const PAUSE_MS = 300;
const LONGEST_WAIT_MS = 3000;

export function isShared(document: TextDocument): boolean {
  return SCHEMES.includes(document.uri.scheme);
}

export function openDocument(uri: Uri): TextDocument | undefined {
  return workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
}

export function toLsp({ start, end }: Range): lsp.Range {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

export function fromLsp({ start, end }: lsp.Range): Range {
  return new Range(start.line, start.character, end.line, end.character);
}

export function shareDocuments(daemon: Daemon): { dispose(): unknown }[] {
  const tell = (verb: string, document: TextDocument, about = {}, more = {}) => {
    if (!isShared(document)) return;
    const textDocument = { uri: document.uri.toString(), ...about };
    daemon.notifyLsp(`textDocument/${verb}`, { textDocument, ...more });
  };
  const open = (document: TextDocument) => {
    const { languageId, version } = document;
    if (isShared(document))
      tell("didOpen", document, { languageId, version, text: document.getText() });
  };
  daemon.serveLsp("workspace/applyEdit", applyEdit);
  daemon.serve("_marline/save", async ({ uris }) => {
    const documents = uris.flatMap((uri) => openDocument(Uri.parse(uri)) ?? []);
    for (const document of documents) if (!document.isUntitled) await document.save();
    return {};
  });
  // `_marline/reload` needs no handler: VS Code reloads a clean document when its file changes.
  return [
    daemon.onDidStart(() => workspace.textDocuments.forEach(open)),
    workspace.onDidOpenTextDocument(open),
    workspace.onDidSaveTextDocument((document) => tell("didSave", document)),
    workspace.onDidCloseTextDocument((document) => tell("didClose", document)),
    workspace.onDidChangeTextDocument(({ document, contentChanges: changes }) => {
      const contentChanges = changes.map(({ range, text }) => ({ range: toLsp(range), text }));
      if (changes.length)
        tell("didChange", document, { version: document.version }, { contentChanges });
    }),
  ];
}

/** VS Code refuses the edit if a key comes between this check and its own. */
async function applyEdit(params: { edit: { documentChanges: lsp.TextDocumentEdit[] } }) {
  const edit = new WorkspaceEdit();
  for (const { textDocument, edits } of params.edit.documentChanges) {
    const document = openDocument(Uri.parse(textDocument.uri));
    if (document?.version !== textDocument.version) {
      await pauseInTyping(document);
      return { applied: false, failureReason: "the document has changed" };
    }
    for (const change of edits) {
      if ("newText" in change) edit.replace(document.uri, fromLsp(change.range), change.newText);
    }
  }
  const applied = await workspace.applyEdit(edit);
  if (!applied) for (const [uri] of edit.entries()) await pauseInTyping(openDocument(uri));
  return { applied };
}

/** The daemon has only so many tries, and on a slow link each key would spoil one. */
async function pauseInTyping(document: TextDocument | undefined): Promise<void> {
  for (let waited = 0; document && waited < LONGEST_WAIT_MS; waited += PAUSE_MS) {
    const { version } = document;
    await sleep(PAUSE_MS);
    if (document.version === version) return;
  }
}
