// Light or dark: the system's choice, until the user makes one.
import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

const key = "millrace-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** For what is drawn on a canvas, and so does not follow the style sheet by itself. */
export const ThemeContext = createContext<Theme>("light");

function apply(): Theme {
  const chosen = localStorage.getItem(key);
  const theme = (chosen ? chosen === "dark" : systemIsDark.matches) ? "dark" : "light";
  document.documentElement.dataset.theme = theme;
  return theme;
}

export function useTheme(): [Theme, () => void] {
  const [theme, setTheme] = useState(apply);
  useEffect(() => {
    const update = () => setTheme(apply());
    systemIsDark.addEventListener("change", update);
    return () => systemIsDark.removeEventListener("change", update);
  }, []);
  const toggle = () => {
    localStorage.setItem(key, theme === "dark" ? "light" : "dark");
    setTheme(apply());
  };
  return [theme, toggle];
}
