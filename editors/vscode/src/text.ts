// Keeps names, paths and messages from being taken for markup.

import { stripVTControlCharacters } from "node:util";

/** For a label, where `$(name)` would be an icon. */
export function forLabel(text: string): string {
  return text.replace(/\s+/g, " ").replace(/\$\((?=[\w~-]+\))/g, "\\$&");
}

/** For a notification, where `[text](command:name)` would be a link. */
export function forNotification(text: string): string {
  return text.replaceAll("](", "] (");
}

/** For the terminal of the Test Results view. */
export function forTerminal(text: string): string {
  const lines = stripVTControlCharacters(text).trimEnd().split(/\r?\n/);
  return lines.map((line) => `${line.replace(/(?!\t)\p{Cc}/gu, "")}\r\n`).join("");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
