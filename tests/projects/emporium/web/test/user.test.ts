import { expect, test } from "vitest";
import { user } from "../src/api";

test("user", () => expect(user("ada")).toContain("/users/ada"));
