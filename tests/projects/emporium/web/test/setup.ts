import { vi } from "vitest";

vi.stubGlobal("fetch", (url: string) => url);
vi.mock("axios", () => ({ default: { create: () => ({ put: (url: string) => url }) } }));
