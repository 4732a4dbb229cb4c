import { beforeEach, describe, expect, it } from "vitest";
import { bill, incomes, Letter, Parcel, weigh } from "../src";
import ship from "../src/parcels";

it("weighs", () => expect(weigh(1)).toBe(3));
it("pays", () => expect(incomes.gross(1)).toBe(2));
it("bills a parcel", () => expect(bill(new Parcel(1))).toBe(9));
it("bills a letter", () => expect(bill(new Letter())).toBe(1));
it("labels", () => expect(new Parcel(1).label()).toBe("parcel"));

describe("freight", () => {
  let price: number;
  beforeEach(() => {
    price = ship(1);
  });
  it("isn't (too) dear", () => expect(price).toBe(30));
});
