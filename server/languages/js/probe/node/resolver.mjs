// Before Node 22.15 only a hook in another thread sees an `import` that finds nothing, or one of JSON.

import { fileURLToPath } from "node:url";
import child from "./child.cjs";

let file = "";

/** @param {string} data */
export function initialize(data) {
  file = data;
}

/** @type {(kind: string, url: URL) => void} */
function note(kind, url) {
  const isOwn = url.protocol === "file:" && !url.pathname.includes("/node_modules/");
  if (isOwn) child.send({ observed: [[file, [[kind, fileURLToPath(url)]]]] });
}

/** @type {import("node:module").ResolveHook} */
export async function resolve(specifier, context, next) {
  try {
    const resolved = await next(specifier, context);
    if (resolved.url.endsWith(".json") || resolved.url.endsWith(".wasm")) note("read", new URL(resolved.url));
    return resolved;
  } catch (error) {
    if (/^(\.|\/|file:)/.test(specifier)) note("variants", new URL(specifier, context.parentURL));
    throw error;
  }
}
