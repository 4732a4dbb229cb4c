import { expect, test } from "vitest";
import { Order } from "../src/generated/order";

test("message", () => expect(Order.create().id).toBe(""));
