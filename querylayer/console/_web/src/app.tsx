// The frame around every page: navigation, the theme, the catalog and the token.
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { Alerts } from "./alerts/page";
import { call, token, unauthorized } from "./api/client";
import { useGet, useLoad } from "./api/resource";
import type { Alert, Dataset, View } from "./api/types";
import { Catalog } from "./catalog/page";
import { Explore } from "./explore/page";
import type { Definitions } from "./page";
import { Pipeline } from "./pipeline/page";
import { Rejects } from "./rejects/page";
import { href, useRoute } from "./route";
import { SignIn } from "./sign-in";
import { SQL } from "./sql/page";
import { ThemeContext, useTheme } from "./theme";
import { Icon } from "./ui/icon";
import { Empty, Loaded } from "./ui/states";

const pages = [
  { name: "explore", title: "Explore", Page: Explore },
  { name: "sql", title: "SQL", Page: SQL },
  { name: "pipeline", title: "Pipeline", Page: Pipeline },
  { name: "catalog", title: "Catalog", Page: Catalog },
  { name: "rejects", title: "Rejects", Page: Rejects },
  { name: "alerts", title: "Alerts", Page: Alerts },
] as const;

async function loadDefinitions(signal: AbortSignal): Promise<Definitions> {
  const [{ datasets }, { views }] = await Promise.all([
    call<{ datasets: Dataset[] }>("datasets", { signal }),
    call<{ views: View[] }>("views", { signal }),
  ]);
  return { datasets, views };
}

export function App() {
  const [theme, toggleTheme] = useTheme();
  const [locked, setLocked] = useState(false);
  useEffect(() => {
    const lock = () => setLocked(true);
    addEventListener(unauthorized, lock);
    return () => removeEventListener(unauthorized, lock);
  }, []);
  const signOut = () => {
    token.forget();
    setLocked(true);
  };
  return (
    <ThemeContext.Provider value={theme}>
      <button class="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the page
      </button>
      <header class="masthead">
        <a class="brand" href={href("explore")}>
          <img src="assets/icon.svg" alt="" width="26" height="26" />
          Millrace
        </a>
        {!locked && <Navigation />}
        <div class="actions">
          {!locked && token.get() && (
            <button class="quiet" onClick={signOut}>
              Sign out
            </button>
          )}
          <button
            class="quiet"
            onClick={toggleTheme}
            aria-label={`Use the ${theme === "dark" ? "light" : "dark"} theme`}
          >
            <Icon name={theme === "dark" ? "sun" : "moon"} />
          </button>
        </div>
      </header>
      <main tabIndex={-1}>{locked ? <SignIn onDone={() => setLocked(false)} /> : <CurrentPage />}</main>
    </ThemeContext.Provider>
  );
}

function Navigation() {
  const { page } = useRoute();
  const firing =
    useGet<{ alerts: Alert[] }>("alerts", 3000).data?.alerts.filter((alert) => alert.state === "firing").length ?? 0;
  return (
    <nav aria-label="Pages">
      {pages.map(({ name, title }) => (
        <a key={name} href={href(name)} aria-current={name === page ? "page" : undefined}>
          {title}
          {name === "alerts" && firing > 0 && (
            <span class="count" role="img" aria-label={`${firing} firing`}>
              {firing}
            </span>
          )}
        </a>
      ))}
    </nav>
  );
}

function CurrentPage() {
  const { page, params } = useRoute();
  const definitions = useLoad("definitions", loadDefinitions, { every: page === "catalog" ? 2000 : 15_000, on: page });
  const found = pages.find(({ name }) => name === page);
  useLayoutEffect(() => {
    document.title = `${found?.title ?? "No such page"} · Millrace`;
    scrollTo(0, 0);
  }, [found]);
  if (!found)
    return (
      <Empty title="There is no such page">
        <a href={href("explore")}>Go to Explore</a>
      </Empty>
    );
  // The catalog shows the definitions themselves. Any other page says for itself that it is stale.
  return (
    <Loaded resource={definitions.data && page !== "catalog" ? { data: definitions.data } : definitions}>
      {(data) => <found.Page params={params} {...data} />}
    </Loaded>
  );
}
