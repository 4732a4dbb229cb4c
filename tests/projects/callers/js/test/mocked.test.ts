import { expect, it, vi } from "vitest";
import freight from "../src/parcels";

vi.mock("../src/weights", () => ({ gross: () => 1 }));

it("is mocked", () => expect(freight(1)).toBe(10));
