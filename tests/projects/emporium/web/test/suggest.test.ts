import { expect, test } from "vitest";
import { suggest } from "../src/api";

test("suggest", () => expect(suggest()).toContain("/suggest"));
