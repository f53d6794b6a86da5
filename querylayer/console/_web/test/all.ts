// One process runs every test, so that they share a browser. See scripts/console.
import { after } from "node:test";
import { closeBrowser } from "./browser";
import { demo, ledger } from "./servers";
import "./series";
import "./demo";
import "./ledger";

after(() => Promise.all([closeBrowser(), demo.stop(), ledger.stop()]));
