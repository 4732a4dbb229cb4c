import { expect, test } from "vitest";
import { corners } from "../../geometry/pkg/geometry.js";

test("shape", () => expect(corners()).toBe(4));
