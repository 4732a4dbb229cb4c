import { describe, expect, test } from "vitest";
import { slug } from "@/lib";

describe("slug", () => {
  test("has a dash", () => expect(slug("Big Cat")).toBe("big-cat"));
  test.each(["a", "b"])("keeps %s", (title) => expect(slug(title)).toBe(title));
});
