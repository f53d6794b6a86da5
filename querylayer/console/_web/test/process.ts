// Real Millrace processes, on loopback ports of their own.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface Server {
  url: string;
  /** Posts JSON, or text as it is, and gives the reply's text. */
  post: (path: string, body: unknown) => Promise<string>;
  stop: () => Promise<void>;
}

/** Runs a command in a new folder with the given millrace.yaml, until it has printed its address and `ready`. */
export async function start(command: string, ready: RegExp, { config = "", token = "" } = {}): Promise<Server> {
  const cwd = mkdtempSync(join(tmpdir(), "millrace-console-"));
  writeFileSync(join(cwd, "millrace.yaml"), config);
  const child = spawn(process.env.MILLRACE_BINARY ?? "millrace", [command, "--listen", "127.0.0.1:0"], {
    cwd,
    env: { TMPDIR: cwd, MILLRACE_TOKEN: token },
  });
  process.once("exit", () => child.kill("SIGKILL"));
  const exited = once(child, "exit");
  let printed = "";
  const url = await new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        const address = /(127\.0\.0\.1:\d+)\D/.exec((printed += String(text)));
        if (address && ready.test(printed)) resolve(`http://${address[1]}`);
      });
    }
    exited.then(() => reject(new Error(`millrace ${command} ended:\n${printed}`)), reject);
  });
  return {
    url,
    async post(path, body) {
      const reply = await fetch(url + path, {
        method: "POST",
        headers: { Connection: "close", ...(token && { Authorization: `Bearer ${token}` }) },
        body: typeof body === "string" ? body : JSON.stringify(body),
      });
      const text = await reply.text();
      assert.ok(reply.ok, text);
      return text;
    },
    async stop() {
      child.kill("SIGKILL");
      await exited;
      rmSync(cwd, { recursive: true, force: true });
    },
  };
}
