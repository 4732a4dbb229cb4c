import { expect, it } from "vitest";

const { ZONES, obey } = require("../src/zones.cjs");

it("has zones", () => expect(ZONES.near).toBe(1));
it("obeys", () => expect(obey("reroute")).toBe("rerouted"));
