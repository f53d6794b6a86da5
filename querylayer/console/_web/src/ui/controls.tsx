import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { asProblem, curl, Problem, saveCSV } from "../api/client";
import { Icon } from "./icon";
import { Failure } from "./states";

interface SelectProps {
  label: string;
  value: string;
  /** Values, or pairs of a value and its text. */
  options: readonly (string | readonly [string, string])[];
  onChange: (value: string) => void;
}

export function Select({ label, value, options, onChange }: SelectProps) {
  const pairs = options.map((option) => (typeof option === "string" ? ([option, option] as const) : option));
  if (!pairs.some(([known]) => known === value)) pairs.unshift([value, value]);
  return (
    <label class="field">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {pairs.map(([key, text]) => (
          <option key={key} value={key}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export const Heading = ({
  title,
  about,
  badge,
  children,
}: {
  title: string;
  about?: string;
  badge?: ComponentChildren;
  children?: ComponentChildren;
}) => (
  <div class="heading">
    <div>
      <div class="title">
        <h1>{title}</h1>
        {badge}
      </div>
      {about && <p class="muted">{about}</p>}
    </div>
    <div class="controls">{children}</div>
  </div>
);

export const Card = ({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}) => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{title}</h2>
      {aside}
    </header>
    {children}
  </section>
);

/** Runs what a button does, and keeps its failure. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; problem?: Problem }>({});
  const act = (work: () => Promise<unknown>) => {
    setState({ busy: true });
    work().then(
      () => setState({}),
      (error) => setState({ problem: asProblem(error) }),
    );
  };
  return { ...state, act };
}

/** Buttons that take an answer elsewhere: as CSV, or as the command that gets it. */
export function Export({ path, body, name }: { path: string; body: unknown; name: string }) {
  const { busy, problem, act } = useAction();
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setCopied(false), 2000);
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(curl(path, body));
      setCopied(true);
    } catch {
      throw new Problem(`The browser keeps this page from the clipboard. Copy it by hand: ${curl(path, body)}`);
    }
  };
  return (
    <>
      <div class="actions">
        <button disabled={busy} onClick={() => act(() => saveCSV(path, body, name))}>
          <Icon name="download" />
          CSV
        </button>
        <button aria-live="polite" onClick={() => act(copy)}>
          <Icon name={copied ? "check" : "copy"} />
          {copied ? "Copied" : "Copy as curl"}
        </button>
      </div>
      {problem && <Failure problem={problem} />}
    </>
  );
}
