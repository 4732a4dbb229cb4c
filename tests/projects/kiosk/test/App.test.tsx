// @vitest-environment jsdom
import { act } from "react";
import { createRoot } from "react-dom/client";
import { expect, test } from "vitest";
import { App } from "@/App";

test("a click adds one", async () => {
  await act(() => createRoot(document.body.appendChild(document.createElement("main"))).render(<App />));
  await act(() => document.querySelector("button")?.click());
  expect(document.body.textContent).toBe("$5.00");
});
