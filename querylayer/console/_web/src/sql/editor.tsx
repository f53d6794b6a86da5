// A plain textarea, over a copy of its text that carries the colours and the error's mark.
import { useEffect, useRef } from "preact/hooks";

const keywords =
  "select distinct from where group by having order asc desc nulls first last limit offset as and or not in is null true false like ilike between case when then else end filter explain all interval cast".split(
    " ",
  );
const tokens = /--.*|'[^']*'?|"[^"]*"?|[\p{L}\p{N}_]+(?:\.\d+)?|\s+|./gu;

function kind(token: string): string | undefined {
  if (token.startsWith("--")) return "muted";
  if (/^['\d]/.test(token)) return "literal";
  return keywords.includes(token.toLowerCase()) ? "keyword" : undefined;
}

interface Props {
  text: string;
  /** Where the text is at fault, in characters from 1, as the server counts. */
  position?: number;
  onInput: (text: string) => void;
  onRun: () => void;
}

export function Editor({ text, position, onInput, onRun }: Props) {
  const input = useRef<HTMLTextAreaElement>(null);
  const fault = position === undefined ? undefined : [...text].slice(0, position - 1).join("").length;
  useEffect(() => {
    if (fault === undefined) return;
    input.current?.focus();
    input.current?.setSelectionRange(fault, fault);
  }, [fault]);
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    onRun();
  };
  return (
    <div class="editor">
      <pre aria-hidden="true">
        {[...text.matchAll(tokens)].map(({ 0: token, index }) =>
          fault !== undefined && index <= fault && fault < index + token.length ? (
            <mark key={index}>{token}</mark>
          ) : (
            <span key={index} class={kind(token)}>
              {token}
            </span>
          ),
        )}
        {fault === text.length ? <mark> </mark> : " "}
      </pre>
      <textarea
        ref={input}
        aria-label="SQL statement"
        aria-invalid={fault !== undefined}
        value={text}
        spellcheck={false}
        autocapitalize="off"
        autocomplete="off"
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
    </div>
  );
}
