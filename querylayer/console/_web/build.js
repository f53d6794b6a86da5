// Writes the console's bundle to the folder given. The same source and lock file give the same bytes.
import { copyFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const folder = process.argv[2];
await build({
  entryPoints: { console: "src/main.tsx", icon: "src/icon.svg" },
  outdir: `${folder}/assets`,
  assetNames: "[name]",
  loader: { ".woff2": "file", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox125", "safari17.5"],
  legalComments: "none",
  logLevel: "warning",
});
copyFileSync("src/index.html", `${folder}/index.html`);

const licenses = Object.keys(JSON.parse(readFileSync("package.json", "utf8")).dependencies).map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8").trim()}\n`;
});
writeFileSync(`${folder}/assets/licenses.txt`, licenses.join("\n----\n\n"));
