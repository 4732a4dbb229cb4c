import { expect, test } from "vitest";
import { find } from "../src/products";

test("products", () => expect(find("tea")).toBe("/search/products/tea"));
