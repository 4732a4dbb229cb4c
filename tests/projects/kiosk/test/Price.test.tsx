import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Price } from "@/Price";

test("is in euros", () => expect(renderToStaticMarkup(<Price cents={120} />)).toContain("€1.20"));
