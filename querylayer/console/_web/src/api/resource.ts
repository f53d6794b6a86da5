// Hooks that keep a reply up to date. Those that repeat rest while the tab is hidden,
// because a browser's tabs share six connections to a host.
import { createParser } from "eventsource-parser";
import { useEffect, useRef, useState } from "preact/hooks";
import { asProblem, call, Problem, readProblem, send } from "./client";
import { parseExact, stringifyExact } from "./exact";
import type { Answer, Query } from "./types";

/** With both data and a problem, the data is stale: it is what was true at `at`. */
export interface Resource<T> {
  data?: T;
  problem?: Problem;
  at?: number;
}

type Report<T> = (outcome: { data: T } | { problem: Problem }) => void;

const retryMs = 1000;
/** How long a load may take before what it would replace is stale. */
const overdueMs = 10_000;
/** How long a stream may be silent. The server sends a heartbeat every 15 seconds. */
const silenceMs = 20_000;

const unanswered = () => new Problem("The server is not answering. Still trying.");

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return visible;
}

/** Runs `feed` for as long as `key` stays the same, and never returns what was reported under another key. */
function useFeed<T>(
  key: string,
  active: boolean,
  feed: (report: Report<T>, signal: AbortSignal) => Promise<void>,
): Resource<T> {
  const [state, setState] = useState<Resource<T> & { key?: string }>({});
  const latest = useRef(feed);
  latest.current = feed;
  useEffect(() => {
    if (!active) return;
    const abort = new AbortController();
    void latest.current((outcome) => {
      if (abort.signal.aborted) return;
      setState((old) =>
        "data" in outcome ? { key, ...outcome, at: Date.now() } : { ...(old.key === key && old), key, ...outcome },
      );
    }, abort.signal);
    return () => abort.abort();
  }, [key, active]);
  return state.key === key ? state : {};
}

interface Refresh {
  /** Milliseconds between loads. */
  every: number;
  /** When this changes, the next load comes early. */
  on?: unknown;
}

/**
 * Loads again and again, one call at a time. A slow load is followed by a rest twice as long.
 * One that is overdue is reported but not cut off, because its query may just be slow.
 */
export function useLoad<T>(key: string, load: (signal: AbortSignal) => Promise<T>, refresh: Refresh): Resource<T> {
  const latest = useRef(refresh);
  latest.current = refresh;
  return useFeed<T>(key, useVisible(), async (report, signal) => {
    while (!signal.aborted) {
      const [began, seen] = [performance.now(), latest.current.on];
      let wait = latest.current.every;
      const overdue = setTimeout(() => report({ problem: unanswered() }), overdueMs);
      try {
        report({ data: await load(signal) });
      } catch (error) {
        const problem = asProblem(error);
        report({ problem });
        if (problem.passing) wait = retryMs;
      }
      clearTimeout(overdue);
      const ended = performance.now();
      await pause(Math.min(2 * (ended - began), 30_000));
      do await pause(400);
      while (!signal.aborted && latest.current.on === seen && performance.now() < ended + wait);
    }
  });
}

/** Loads once for each key, hidden or not. */
export const useOnce = <T>(key: string, load: (signal: AbortSignal) => Promise<T>) =>
  useFeed<T>(key, true, (report, signal) =>
    load(signal).then(
      (data) => report({ data }),
      (error) => report({ problem: asProblem(error) }),
    ),
  );

export const useGet = <T>(path: string, every: number, on?: unknown) =>
  useLoad(path, (signal) => call<T>(path, { signal }), { every, on });

function inURL(query: Query): string {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined) params.set(name, name === "filter" ? stringifyExact(value) : String(value));
  }
  return params.toString();
}

/** Follows a query's answer. EventSource cannot send a token, so the stream is read with fetch. */
export function useLive(query: Query): Resource<Answer> {
  const path = `live?${inURL(query)}`;
  return useFeed<Answer>(path, useVisible(), async (report, signal) => {
    while (!signal.aborted) {
      const parser = createParser({
        onEvent({ event, data }) {
          if (event === "answer") report({ data: parseExact<Answer>(data) });
          if (event === "problem") report({ problem: readProblem(data, 503) });
        },
      });
      // The first answer may just be slow, but a stream that has begun and falls silent is opened anew.
      const silent = new AbortController();
      let watchdog = setTimeout(() => report({ problem: unanswered() }), silenceMs);
      const write = (text: string) => {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => silent.abort(unanswered()), silenceMs);
        parser.feed(text);
      };
      try {
        const reply = await send(path, {
          accept: "text/event-stream",
          signal: AbortSignal.any([signal, silent.signal]),
        });
        await reply.body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
      } catch (error) {
        clearTimeout(watchdog);
        const problem = asProblem(silent.signal.reason ?? error);
        report({ problem });
        if (!problem.passing) await pause(10 * retryMs);
      }
      clearTimeout(watchdog);
      await pause(retryMs);
    }
  });
}
