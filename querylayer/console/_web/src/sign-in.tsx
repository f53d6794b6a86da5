import { useEffect, useRef, useState } from "preact/hooks";
import { token } from "./api/client";

/** Asks for the server's token. If one is stored, the server has just refused it. */
export function SignIn({ onDone }: { onDone: () => void }) {
  const [refused] = useState(() => token.get() !== null);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  const submit = (event: Event) => {
    event.preventDefault();
    token.set(input.current?.value.trim() ?? "");
    onDone();
  };
  return (
    <form class="card sign-in" onSubmit={submit}>
      <h1>This server needs its token</h1>
      <p class="muted">
        It is the server’s <code>MILLRACE_TOKEN</code>, and is kept until you close this tab.
      </p>
      <label class="field">
        <span>Token</span>
        <input ref={input} type="password" required pattern="[ -~]+" autocomplete="current-password" />
      </label>
      {refused && (
        <p class="notice bad" role="alert">
          The server refused that token.
        </p>
      )}
      <button class="primary">Sign in</button>
    </form>
  );
}
