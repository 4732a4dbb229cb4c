import { expect, test } from "vitest";
import { level } from "../src/api";

test("level", () => expect(level("tea")).toContain("/levels/tea"));
