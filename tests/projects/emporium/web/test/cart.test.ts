import { expect, test } from "vitest";
import { fill } from "../src/carts";

test("cart", () => expect(fill("1")).toBe("/carts/1/items"));
