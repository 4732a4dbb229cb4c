import { expect, test } from "vitest";
import { report } from "../src/api";

test("report", () => expect(report(2030)).toContain("/reports/2030"));
