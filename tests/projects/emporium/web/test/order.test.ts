import { expect, test } from "vitest";
import { order } from "../src/api";

test("order", () => expect(order("7")).toContain("/orders/7"));
