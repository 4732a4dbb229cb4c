import { tax } from "./index.js";

test("takes the rate", () => expect(tax(50, Number(process.env.RATE))).toBe(10));
