const { readFileSync } = require("node:fs");
const { tax } = require("@mall/tax");

test("adds tax", () => expect(tax(50, Number(readFileSync("rate.txt", "utf8")))).toBe(5));
