// The page and all its state live in the URL's fragment: #/explore?view=sales.
import { useEffect, useState } from "preact/hooks";

export interface Route {
  page: string;
  params: URLSearchParams;
}

type Params = Record<string, string | undefined>;

function current(): Route {
  const [, page, search] = /^#\/([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { page: page || "explore", params: new URLSearchParams(search) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = () => setRoute(current());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

export function href(page: string, params: Params = {}): string {
  const search = new URLSearchParams(Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]));
  return `#/${page}${search.size ? `?${search}` : ""}`;
}

/** Changes some of the page's parameters; an empty one is removed. */
export function change(changes: Params, entry: "push" | "replace" = "push"): void {
  const { page, params } = current();
  const target = href(page, { ...Object.fromEntries(params), ...changes });
  history[`${entry}State`](null, "", target);
  // The browser's own event would come later, perhaps after the next keystroke.
  dispatchEvent(new Event("hashchange"));
}
