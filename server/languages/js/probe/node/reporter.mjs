// Passes on the results of one file. Node reports them in the order of their definitions, a parent after its children.

import { failureOf, namer } from "../reports.cjs";
import child from "./child.cjs";

const { file, send } = child;
/** These only repeat a failure that is reported where it happened. */
const ECHOES = ["subtestsFailed", "cancelledByParent"];

/** @param {AsyncIterable<{ type: string, data: any }>} events */
export default async function* (events) {
  const nameOf = namer();
  /** @type {string[]} */
  const titles = [];
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, titles.length, data.name);
    if (type === "test:diagnostic" && /^(Error|Warning): /.test(data.message)) yield `${data.message}\n`;
    if (type !== "test:pass" && type !== "test:fail") continue;

    const { error, duration_ms: milliseconds = 0, type: kind } = data.details;
    const note = data.skip ?? data.todo;
    const hasFailed = type === "test:fail" && data.todo === undefined;
    const failure = hasFailed ? failureOf([error.cause ?? error]) : null;
    if (kind === "suite") {
      if (failure && !ECHOES.includes(error.failureType)) send({ broken: { file, failure } });
      continue;
    }
    const name = nameOf([...titles.slice(0, data.nesting), data.name]);
    const status = hasFailed ? "failed" : note === undefined || note === false ? "passed" : "skipped";
    const reason = typeof note === "string" ? note : null;
    send({ finished: { file, name, status, milliseconds, failure, reason, line: data.line } });
  }
}
