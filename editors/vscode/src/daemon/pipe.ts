/** Two JSON-RPC connections on one pipe: ACP a message a line, and LSP inside `_marline/lsp`. */

import type { Readable, Writable } from "node:stream";
import {
  AbstractMessageReader,
  AbstractMessageWriter,
  createMessageConnection,
  type DataCallback,
  type Disposable,
  type Logger,
  type Message,
  type MessageConnection,
} from "vscode-jsonrpc/node";

const TUNNEL = "_marline/lsp";

export interface Pipe {
  acp: MessageConnection;
  lsp: MessageConnection;
}

export function connect(input: Readable, output: Writable, log: Logger): Pipe {
  const write = (message: object) => output.write(JSON.stringify(message) + "\n");
  const [acpReader, lspReader] = [new Reader(), new Reader()];
  const acp = createMessageConnection(acpReader, new Writer(write), log);
  const tunnel = new Writer((params) => write({ jsonrpc: "2.0", method: TUNNEL, params }));
  const lsp = createMessageConnection(lspReader, tunnel, log);
  acp.onNotification(TUNNEL, (message: Message) => {
    lspReader.deliver(message);
  });
  onLines(input, (line) => {
    try {
      acpReader.deliver(JSON.parse(line) as Message);
    } catch {
      log.warn(`Not a message: ${line.slice(0, 200)}`);
    }
  });
  acp.listen();
  lsp.listen();
  return { acp, lsp };
}

/** `readline` would also split at U+2028, which JSON leaves as it is. */
function onLines(input: Readable, take: (line: string) => void): void {
  let open = "";
  input.setEncoding("utf8").on("data", (chunk: string) => {
    const pieces = chunk.split("\n");
    const last = pieces.pop() ?? "";
    for (const piece of pieces) {
      take(open + piece);
      open = "";
    }
    open += last;
  });
}

class Reader extends AbstractMessageReader {
  deliver: DataCallback = () => undefined;

  listen(deliver: DataCallback): Disposable {
    this.deliver = deliver;
    return { dispose: () => undefined };
  }
}

/** It writes at once, so a change to a document is in before the prompt that follows it. */
class Writer extends AbstractMessageWriter {
  constructor(private readonly send: (message: Message) => unknown) {
    super();
  }

  write(message: Message): Promise<void> {
    this.send(message);
    return Promise.resolve();
  }

  end(): void {
    // The daemon's process owns the pipe.
  }
}
